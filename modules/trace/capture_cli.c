/* SPDX-License-Identifier: BSD-3-Clause */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"

/* The file must be new, because a command that fails has to leave everything as it was. */
static int capture_to(struct weft_call *call, const char *name, struct weft_capture_config *config)
{
	char *path = weft_call_path(call, name);

	if (!path)
		return call->error->code;
	config->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

	const int failure = errno;
	const int status = config->fd >= 0 ? weft_capture_start(call->weft, config, call->error)
					   : weft_fail(call->error, failure, "cannot create %s: %s",
						       path, strerror(failure));
	if (config->fd >= 0) {
		close(config->fd);
		if (status)
			unlink(path);
	}
	free(path);
	return status;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "the name of a new file");
	struct weft_capture_config config = {0};
	struct weft_rest filter = {""};

	while (weft_args_more(args)) {
		if (weft_keyword(args, "rx"))
			config.rx = true;
		else if (weft_keyword(args, "tx"))
			config.tx = true;
		else if (weft_keyword(args, "drop"))
			config.drop = true;
		else if (weft_keyword(args, "dev"))
			config.port = weft_arg_word(args, "an interface name");
		else if (weft_keyword(args, "count"))
			config.count = weft_arg_number(args, "a number of packets", 1, INT64_MAX);
		else if (weft_keyword(args, "snaplen"))
			config.snap_length =
				weft_arg_number(args, "a number of bytes", 14, UINT16_MAX);
		else if (weft_keyword(args, "filter"))
			filter = weft_arg_rest(args);
		else
			return weft_args_unexpected(args);
	}
	if (!config.rx && !config.tx && !config.drop)
		config.rx = config.tx = config.drop = true;
	config.filter = filter.s;
	return weft_args_end(args) ?: capture_to(call, name, &config);
}

static int reply_counts(struct weft_call *call, const struct weft_capture_info *info)
{
	return weft_reply(call, json_pack("{sI sI ss*}", "packets", (json_int_t)info->packets,
					  "missed", (json_int_t)info->missed, "error",
					  info->write_errno ? strerror(info->write_errno) : NULL));
}

static int del(struct weft_call *call, struct weft_args *args)
{
	struct weft_capture_info info;

	return weft_args_end(args) ?: weft_capture_stop(call->weft, &info, call->error)
					      ?: reply_counts(call, &info);
}

static int show(struct weft_call *call, struct weft_args *args)
{
	const int status = weft_args_end(args);
	struct weft_capture_info info;

	if (status)
		return status;
	return weft_capture_get(call->weft, &info, NULL) ? weft_reply(call, json_object())
							 : reply_counts(call, &info);
}

static const struct weft_command commands[] = {
	{"add", "FILE [rx] [tx] [drop] [dev DEV] [count N] [snaplen N] [filter FILTER]",
	 "Writes packets to a new pcapng file, with each drop's reason as a comment.\n"
	 "Without rx, tx or drop it takes all three. FILTER, in tcpdump's syntax, is the rest of "
	 "the line.",
	 add},
	{"del", "", "Ends the capture, and closes its file.", del},
	{"show", "", "Counts the packets that the capture has written, and missed.", show},
	{0},
};

const struct weft_noun weft_capture_noun = {"capture", "packets to a pcapng file", commands};
