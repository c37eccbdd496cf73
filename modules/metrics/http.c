/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/http.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/time.h"

static void respond(FILE *output, const char *status, const char *body, bool head_only)
{
	fprintf(output,
		"HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
		"Content-Length: %zu\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n%s",
		status, strlen(body), head_only ? "" : body);
}

static void respond_with_metrics(struct weft_control *control, FILE *output, bool head_only)
{
	char *body = NULL;
	size_t size;
	const struct weft_request request = {.line = "metrics dump",
					     .output = open_memstream(&body, &size)};
	bool done = request.output && weft_control_run(control, &request, NULL) == 0;

	if (request.output && fclose(request.output) != 0)
		done = false;
	if (done)
		respond(output, "200 OK", body, head_only);
	else
		respond(output, "500 Internal Server Error", "out of memory\n", head_only);
	free(body);
}

static void answer(struct weft_control *control, FILE *output, const char *head)
{
	char method[16], path[256], version[2];

	if (sscanf(head, "%15[A-Z] %255[!-~] HTTP/1.%1[01]", method, path, version) != 3) {
		respond(output, "400 Bad Request", "expected GET /metrics HTTP/1.1\n", false);
		return;
	}

	const bool head_only = strcmp(method, "HEAD") == 0;
	*strchrnul(path, '?') = 0;
	if (!head_only && strcmp(method, "GET") != 0)
		respond(output, "405 Method Not Allowed", "expected GET\n", false);
	else if (strcmp(path, "/metrics") != 0)
		respond(output, "404 Not Found", "the metrics are at /metrics\n", head_only);
	else
		respond_with_metrics(control, output, head_only);
}

static void serve(struct weft_client *client, FILE *output, void *control)
{
	const uint64_t deadline = weft_now_ms() + WEFT_REQUEST_TIMEOUT_MS;
	char head[WEFT_MAX_LINE + 1] = "";
	size_t filled = 0;
	ssize_t count = 1;

	while (count > 0 && !strstr(head, "\n\r\n") && !strstr(head, "\n\n")) {
		if (filled == WEFT_MAX_LINE) {
			respond(output, "431 Request Header Fields Too Large",
				"the request is too long\n", false);
			return;
		}
		count = weft_client_receive(client, head + filled, WEFT_MAX_LINE - filled, deadline,
					    NULL);
		filled += count > 0 ? count : 0;
	}
	if (count < 0)
		respond(output, "408 Request Timeout", "the request is too slow\n", false);
	else
		answer(control, output, head);
}

struct weft_server *weft_http_listen(struct weft_control *control, const struct weft_ip *ip,
				     uint16_t port, struct weft_error *error)
{
	struct sockaddr_in ip4 = {AF_INET, htons(port)};
	struct sockaddr_in6 ip6 = {AF_INET6, htons(port)};
	const bool is_ip4 = ip->family == WEFT_IP4;
	const struct sockaddr *address = is_ip4 ? (void *)&ip4 : (void *)&ip6;
	const int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	memcpy(&ip4.sin_addr, ip->bytes, sizeof(ip4.sin_addr));
	memcpy(&ip6.sin6_addr, ip->bytes, sizeof(ip6.sin6_addr));
	/* A restart need not wait for the last process's connections to time out. */
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
	    bind(fd, address, is_ip4 ? sizeof(ip4) : sizeof(ip6)) == 0)
		return weft_server_create(fd, serve, control, error);

	const int failure = errno;
	weft_error_set(
		error, -failure,
		"cannot serve metrics at %s port %u: %s; expected a free port, and an address "
		"that Linux has",
		weft_ip_text(ip).s, port, strerror(failure));
	if (fd >= 0)
		close(fd);
	return NULL;
}
