/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of a struct weft_control, and requests from its own process. */
#include "cli/control.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/socket.h"

int weft_control_create(struct weft *weft, const struct weft_control_config *config,
			struct weft_control **control, struct weft_error *error)
{
	*control = calloc(1, sizeof(**control));
	if (!*control)
		return weft_fail_memory(error, "the command language");
	(*control)->weft = weft;
	pthread_mutex_init(&(*control)->metrics.lock, NULL);
	if (config)
		(*control)->config = *config;
	return 0;
}

int weft_control_start(struct weft_control *control, struct weft_error *error)
{
	int status = 0;

	if (control->started)
		return weft_fail(error, EALREADY, "weft_control_start() has been called already");
	control->started = true;
	for (const struct weft_noun *const *noun = weft_nouns; *noun && !status; noun++)
		status = (*noun)->start ? (*noun)->start(control, error) : 0;
	return status;
}

void weft_control_destroy(struct weft_control *control)
{
	if (!control)
		return;
	weft_socket_close(control);
	for (const struct weft_noun *const *noun = weft_nouns; *noun; noun++)
		if ((*noun)->destroy)
			(*noun)->destroy(control);
	free(control);
}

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

static int run_line(struct weft_call *call, const struct weft_request *request)
{
	char line[WEFT_MAX_LINE + 1];
	struct weft_args args;
	const int status = weft_request_line(request, line, call->error)
				   ?: weft_args_split(&args, line, call->error);

	return status || !args.count ? status : weft_call_run(call, &args);
}

static int run_file(struct weft_call *call, const struct weft_request *request)
{
	int status = weft_request_open(request, call->error);

	if (status < 0)
		return status;

	struct weft_reader *reader = weft_reader_create(status, request->file, call->error);
	if (!reader)
		return -ENOMEM;
	while ((status = weft_reader_next(reader, call->error)) > 0)
		if ((status = weft_call_run(call, &reader->args)) < 0)
			break;
	return weft_reader_close(reader, status, call->error);
}

int weft_control_run(struct weft_control *control, const struct weft_request *request,
		     struct weft_error *error)
{
	struct weft_error unwanted;
	struct weft_call call = {
		.control = control,
		.error = error ?: &unwanted,
		.json = request->json,
		.output = request->output,
	};

	return request->file ? run_file(&call, request) : run_line(&call, request);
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
