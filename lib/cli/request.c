/* SPDX-License-Identifier: BSD-3-Clause */
/* Running requests that come from the router's own process. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/control.h"

int weft_request_line(const struct weft_request *request, char line[WEFT_MAX_LINE + 1],
		      struct weft_error *error)
{
	const size_t size = WEFT_MAX_LINE + 1;
	size_t used = snprintf(line, size, "%s", request->line ?: "");

	for (const char *const *word = request->words; word && *word && used < size; word++) {
		const struct weft_quoted quoted = weft_quote(*word);

		if (strlen(quoted.s) > sizeof(quoted.s) - 8)
			return weft_fail(error, E2BIG,
					 "a word is too long; expected under %zu bytes",
					 sizeof(quoted.s) - 8);
		used += snprintf(line + used, size - used, "%s%s", used ? " " : "", quoted.s);
	}
	if (used >= size)
		return weft_fail(error, E2BIG, "the command is too long; expected at most %d bytes",
				 WEFT_MAX_LINE);
	if (line[strcspn(line, "\r\n") + strspn(line + strcspn(line, "\r\n"), "\r\n")])
		return weft_fail(error, EINVAL, "the command has several lines; expected one");
	return 0;
}

int weft_request_open(const struct weft_request *request, struct weft_error *error)
{
	const int fd = strcmp(request->file, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						       : open(request->file, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? weft_fail(error, errno, "cannot open %s: %m", request->file) : fd;
}

static int run_line(struct weft_invocation *invocation, const struct weft_request *request)
{
	struct weft_error *error = invocation->call.error;
	char line[WEFT_MAX_LINE + 1];
	struct weft_args args;
	const int status =
		weft_request_line(request, line, error) ?: weft_args_split(&args, line, error);

	return status || !args.count ? status : weft_invoke(invocation, &args);
}

static int run_file(struct weft_invocation *invocation, const struct weft_request *request)
{
	struct weft_error *error = invocation->call.error;
	int status = weft_request_open(request, error);

	if (status < 0)
		return status;

	struct weft_reader *reader = weft_reader_create(status, request->file, error);
	if (!reader)
		return -ENOMEM;
	while ((status = weft_reader_next(reader, error)) > 0)
		if ((status = weft_invoke(invocation, &reader->args)) < 0)
			break;
	return weft_reader_close(reader, status, error);
}

int weft_control_run(struct weft_control *control, const struct weft_request *request,
		     struct weft_error *error)
{
	struct weft_error unwanted;
	struct weft_invocation invocation =
		weft_invocation_init(control, request->json, request->output, error ?: &unwanted);

	return request->file ? run_file(&invocation, request) : run_line(&invocation, request);
}

json_t *weft_control_query(struct weft_control *control, const char *line)
{
	char *text = NULL;
	size_t size;
	const struct weft_request request = {
		.line = line, .json = true, .output = open_memstream(&text, &size)};

	if (!request.output)
		return NULL;

	const bool answered = weft_control_run(control, &request, NULL) == 0;
	json_t *answer = fclose(request.output) == 0 && answered ? json_loads(text, 0, NULL) : NULL;
	free(text);
	return answer;
}
