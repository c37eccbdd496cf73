/* SPDX-License-Identifier: BSD-3-Clause */
/* The client of the control socket. It sends and receives at once, so neither side stalls. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_common.h>

#include "cli/args.h"
#include "cli/socket.h"

#define BUFFER_SIZE (8 * WEFT_MAX_LINE)

struct exchange {
	const struct weft_request *request;
	struct weft_error *error;
	int socket;
	int input; /* the file of commands, or -1 once it has been read */
	int interrupt; /* While this is not -1, the sending side stays open after the last line. */
	bool sending;
	size_t sendable, filled; /* the bytes of whole lines in `pending`, and all its bytes */
	char pending[BUFFER_SIZE + 1];
	bool in_status_line;
	size_t status_line_length;
	char status_line[sizeof(struct weft_error) + 32];
};

static int connect_to(struct exchange *x, const char *path)
{
	struct sockaddr_un address;
	const int status = weft_socket_address(path, &address, x->error);

	if (status)
		return status;
	x->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (x->socket >= 0 && connect(x->socket, (struct sockaddr *)&address, sizeof(address)) == 0)
		return 0;
	return weft_fail(x->error, errno, "cannot connect to %s: %m; %s", address.sun_path,
			 errno == EACCES ? "only the router's user may"
					 : "is the router running, and with this socket?");
}

/* The router skips a blank line or a comment, and waits for the next line or the end. */
static bool has_command(const struct weft_request *request)
{
	char line[WEFT_MAX_LINE + 1];
	struct weft_args args;

	return weft_request_line(request, line, NULL) == 0 &&
	       weft_args_split(&args, line, NULL) == 0 && args.count;
}

static int prepare(struct exchange *x)
{
	const struct weft_request *request = x->request;
	char *folder = getcwd(NULL, 0);

	if (request->interrupt && !request->file && has_command(request))
		x->interrupt = *request->interrupt;
	else
		x->interrupt = -1;
	x->filled = sprintf(x->pending, "session%s%s folder %s file %s\n",
			    request->json ? " json" : "", x->interrupt >= 0 ? " interruptible" : "",
			    weft_quote(folder ?: "/").s, weft_quote(request->file ?: "").s);
	free(folder);
	if (request->file) {
		x->sendable = x->filled;
		x->input = weft_request_open(request, x->error);
		return x->input < 0 ? x->input : 0;
	}

	const int status = weft_request_line(request, x->pending + x->filled, x->error);
	x->filled += strlen(x->pending + x->filled);
	x->pending[x->filled++] = '\n';
	x->sendable = x->filled;
	return status;
}

/* An unfinished line is kept back, or the router would time out on a slow pipe. */
static int read_input(struct exchange *x)
{
	const ssize_t count = read(x->input, x->pending + x->filled, BUFFER_SIZE - x->filled);

	if (count < 0 && errno != EINTR && errno != EAGAIN)
		return weft_fail(x->error, errno, "cannot read %s: %m", x->request->file);
	if (count == 0) {
		close(x->input);
		x->input = -1;
		x->pending[x->filled++] = '\n';
	}
	x->filled += RTE_MAX(count, 0);

	const char *last = memrchr(x->pending, '\n', x->filled);
	x->sendable = last			 ? (size_t)(last + 1 - x->pending)
		      : x->filled == BUFFER_SIZE ? x->filled
						 : 0;
	return 0;
}

static void send_pending(struct exchange *x)
{
	const ssize_t count = send(x->socket, x->pending, x->sendable, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (count < 0) {
		/* If the router has stopped listening, its status line says why. */
		x->sending = errno == EAGAIN || errno == EINTR;
		return;
	}
	memmove(x->pending, x->pending + count, x->filled - count);
	x->filled -= count;
	x->sendable -= count;
	if (x->input < 0 && !x->filled) {
		if (x->interrupt < 0)
			shutdown(x->socket, SHUT_WR);
		x->sending = false;
	}
}

/* Returns 1 once the router has closed the connection. */
static int receive_answer(struct exchange *x)
{
	FILE *output = x->request->output;
	char buffer[BUFFER_SIZE];
	const ssize_t count = TEMP_FAILURE_RETRY(recv(x->socket, buffer, sizeof(buffer), 0));

	if (count <= 0)
		return 1;

	const size_t answer = x->in_status_line ? 0 : strnlen(buffer, count);
	const size_t status_line =
		RTE_MIN(count - answer, sizeof(x->status_line) - 1 - x->status_line_length);

	if (output && (fwrite(buffer, 1, answer, output) != answer || fflush(output) != 0))
		return weft_fail(x->error, errno, "cannot write the answer: %m");
	memcpy(x->status_line + x->status_line_length, buffer + answer, status_line);
	x->status_line_length += status_line;
	x->in_status_line = x->status_line_length > 0;
	return 0;
}

static int read_status_line(struct exchange *x)
{
	const char *status_line = x->status_line + 1;
	char *message;

	if (strcmp(status_line, "ok\n") == 0)
		return 0;
	if (strncmp(status_line, "error ", 6) != 0)
		return weft_fail(x->error, ECONNRESET,
				 "the router closed the connection before its answer was complete");

	const int code = (int)strtol(status_line + 6, &message, 10);
	message += *message == ' ';
	return weft_fail(x->error, code > 0 ? code : EPROTO, "%.*s", (int)strlen(message) - 1,
			 message);
}

static int exchange(struct exchange *x)
{
	int status = 0;

	while (!status) {
		struct pollfd fds[] = {
			{x->socket, POLLIN | (x->sending && x->sendable ? POLLOUT : 0)},
			{x->sending && !x->sendable ? x->input : -1, POLLIN},
			{x->sending ? -1 : x->interrupt, POLLIN},
		};

		if (TEMP_FAILURE_RETRY(poll(fds, RTE_DIM(fds), -1)) < 0)
			return weft_fail(x->error, errno, "cannot wait for the router: %m");
		if (fds[0].revents & POLLOUT)
			send_pending(x);
		if (fds[0].revents & ~POLLOUT)
			status = receive_answer(x);
		if (fds[1].revents && !status)
			status = read_input(x);
		if (fds[2].revents) {
			shutdown(x->socket, SHUT_WR);
			x->interrupt = -1;
		}
	}
	return status < 0 ? status : read_status_line(x);
}

int weft_control_send(const char *path, const struct weft_request *request,
		      struct weft_error *error)
{
	struct exchange *x = calloc(1, sizeof(*x));

	if (!x)
		return weft_fail_memory(error, "a request");
	x->request = request;
	x->error = error;
	x->socket = x->input = -1;
	x->sending = true;

	const int status = prepare(x) ?: connect_to(x, path) ?: exchange(x);
	if (x->input >= 0)
		close(x->input);
	if (x->socket >= 0)
		close(x->socket);
	free(x);
	return status;
}
