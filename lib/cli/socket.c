/* SPDX-License-Identifier: BSD-3-Clause */
/* The server of the control socket. */
#include "cli/socket.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_eal.h>

#include "base/time.h"
#include "cli/server.h"

struct weft_socket {
	struct weft_server *server;
	struct sockaddr_un address;
	struct stat file;
};

struct session {
	struct weft_client *client;
	struct weft_invocation invocation;
	uint64_t deadline_ms; /* when the current line must be complete; 0 between lines */
	unsigned timed_line;
	char folder[PATH_MAX], file[PATH_MAX];
};

/* Between lines a client may be idle for as long as it likes, but not before its first. */
static ssize_t receive(struct weft_reader *reader, char *to, size_t size, struct weft_error *error)
{
	struct session *session = reader->context;

	if (reader->line != session->timed_line)
		session->deadline_ms = 0;
	session->timed_line = reader->line;
	if (reader->start < reader->end && !session->deadline_ms)
		session->deadline_ms = weft_now_ms() + WEFT_REQUEST_TIMEOUT_MS;
	fflush(session->invocation.output);
	return weft_client_receive(session->client, to, size, session->deadline_ms, error);
}

static int greet(struct session *session, struct weft_reader *reader)
{
	struct weft_args *args = &reader->args;

	weft_expect(args, "session");
	while (weft_args_more(args)) {
		if (weft_keyword(args, "json"))
			session->invocation.call.json = true;
		else if (weft_keyword(args, "interruptible"))
			session->invocation.interruptible = true;
		else if (weft_keyword(args, "folder"))
			weft_arg_copy(args, "a path", session->folder, sizeof(session->folder));
		else if (weft_keyword(args, "file"))
			weft_arg_copy(args, "a name", session->file, sizeof(session->file));
		else
			break;
	}
	reader->name = session->file[0] ? session->file : NULL;
	reader->line = 0;
	session->deadline_ms = 0;
	return weft_args_end(args);
}

static int converse(struct session *session, struct weft_error *error)
{
	struct weft_reader *reader = weft_reader_create(-1, NULL, error);
	int status;

	if (!reader)
		return -ENOMEM;
	reader->receive = receive;
	reader->context = session;
	for (bool first = true; (status = weft_reader_next(reader, error)) > 0; first = false) {
		const bool greets = first && strcmp(reader->args.words[0], "session") == 0;

		status = greets ? greet(session, reader)
				: weft_invoke(&session->invocation, &reader->args);
		/* An interruptible session has one command, since its client keeps its side open.
		 */
		if (status || (!greets && session->invocation.interruptible))
			break;
	}
	return weft_reader_close(reader, status, error);
}

static void serve(struct weft_client *client, FILE *output, void *control)
{
	struct weft_error error;
	struct session session = {
		.client = client,
		.invocation = weft_invocation_init(control, false, output, &error),
		.deadline_ms = weft_now_ms() + WEFT_REQUEST_TIMEOUT_MS,
		.folder = ".",
	};

	session.invocation.folder = session.folder;
	session.invocation.client = client;
	const int status = converse(&session, &error);
	putc(0, output);
	if (status)
		fprintf(output, "error %d %s\n", -status, error.message);
	else
		fputs("ok\n", output);
}

/* A process without an EAL has to work out the runtime folder, by the EAL's own rule. */
int weft_socket_address(const char *path, struct sockaddr_un *address, struct weft_error *error)
{
	const char *base = getenv("RUNTIME_DIRECTORY")
				   ?: getuid() == 0 ? "/var/run" : getenv("XDG_RUNTIME_DIR") ?: "/tmp";
	const char *folder = rte_eal_get_runtime_dir();
	char whole[PATH_MAX];

	if (path)
		snprintf(whole, sizeof(whole), "%s", path);
	else if (folder[0])
		snprintf(whole, sizeof(whole), "%s/" WEFT_SOCKET_NAME, folder);
	else
		snprintf(whole, sizeof(whole), "%s/dpdk/rte/" WEFT_SOCKET_NAME, base);

	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	if (!whole[0] || strlen(whole) >= sizeof(address->sun_path))
		return weft_fail(error, ENAMETOOLONG,
				 "'%.256s' will not do as a socket's path; expected 1 to %zu bytes",
				 whole, sizeof(address->sun_path) - 1);
	memcpy(address->sun_path, whole, strlen(whole));
	return 0;
}

/* Removes a socket that a killed process left behind, and nothing else. */
static int clear_path(const struct sockaddr_un *address, struct weft_error *error)
{
	const char *path = address->sun_path;
	struct stat file;

	if (lstat(path, &file) != 0)
		return 0;
	if (!S_ISSOCK(file.st_mode))
		return weft_fail(error, EEXIST,
				 "%s exists and is not a socket; choose another path", path);

	const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (probe < 0)
		return weft_fail(error, errno, "cannot make a socket: %m");

	const bool dead = connect(probe, (const struct sockaddr *)address, sizeof(*address)) != 0 &&
			  errno == ECONNREFUSED;
	close(probe);
	if (!dead)
		return weft_fail(error, EADDRINUSE,
				 "the control socket %s is in use by another process", path);
	unlink(path);
	return 0;
}

/* Returns the descriptor. */
static int bind_socket(struct weft_socket *own, struct weft_error *error)
{
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	/* The file takes the socket's mode, so it is never open to others. */
	if (fd >= 0 && fchmod(fd, 0600) == 0 &&
	    bind(fd, (struct sockaddr *)&own->address, sizeof(own->address)) == 0 &&
	    lstat(own->address.sun_path, &own->file) == 0)
		return fd;

	const int status = weft_fail(error, errno, "cannot make the control socket %s: %m",
				     own->address.sun_path);
	if (fd >= 0)
		close(fd);
	return status;
}

int weft_control_listen(struct weft_control *control, const char *path, struct weft_error *error)
{
	struct weft_error unwanted;
	struct weft_socket own;

	error = error ?: &unwanted;
	if (control->socket)
		return weft_fail(error, EALREADY, "there is a control socket already");

	const int fd = weft_socket_address(path, &own.address, error)
			       ?: clear_path(&own.address, error) ?: bind_socket(&own, error);
	if (fd < 0)
		return fd;
	own.server = weft_server_create(fd, serve, control, error);
	control->socket = own.server ? malloc(sizeof(own)) : NULL;
	if (!control->socket) {
		weft_server_destroy(own.server);
		unlink(own.address.sun_path);
		return own.server ? weft_fail_memory(error, "the control socket") : error->code;
	}
	*control->socket = own;
	weft_log(&control->config.log, WEFT_LOG_INFO, "the control socket is %s",
		 own.address.sun_path);
	return 0;
}

void weft_socket_close(struct weft_control *control)
{
	struct weft_socket *own = control->socket;
	struct stat file;

	if (!own)
		return;
	/* Another process may have replaced the socket file, which must then stay. */
	if (lstat(own->address.sun_path, &file) == 0 && file.st_ino == own->file.st_ino)
		unlink(own->address.sun_path);
	weft_server_destroy(own->server);
	free(own);
	control->socket = NULL;
}
