/* SPDX-License-Identifier: BSD-3-Clause */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "control/command.h"

struct filter {
	char s[WEFT_MAX_LINE];
};

/* The rest of the line, as tcpdump takes the rest of its own. */
static struct filter filter_of(struct weft_args *args)
{
	struct filter filter = {""};

	for (size_t used = 0; weft_args_more(args) && used < sizeof(filter.s);)
		used += snprintf(filter.s + used, sizeof(filter.s) - used, "%s%s", used ? " " : "",
				 weft_arg_word(args, "a filter"));
	return filter;
}

static int trace_add(struct weft_call *call, struct weft_args *args)
{
	const unsigned count = weft_arg_number(args, "a number of packets", 1, WEFT_MAX_TRACED);
	const struct filter filter = filter_of(args);

	return weft_args_end(args) ?: weft_trace_start(call->weft, count, filter.s, call->error);
}

static int trace_del(struct weft_call *call, struct weft_args *args)
{
	const int status = weft_args_end(args);

	if (!status)
		weft_trace_clear(call->weft);
	return status;
}

static json_t *text_or_none(const char *text)
{
	return text ? weft_json_text(text) : NULL;
}

static json_t *summary_of(const struct weft_traced *packet)
{
	const uint8_t *ip = packet->bytes + 14;
	unsigned type = packet->byte_count < 14 ? 0 : weft_get16(ip - 2);

	if (type == 0x8100 && packet->byte_count >= 18) {
		ip += 4;
		type = weft_get16(ip - 2);
	}

	const bool ip4 = type == 0x0800;
	const unsigned size = ip4 ? 4 : 16, source_at = ip4 ? 12 : 8;
	struct weft_ip source = {ip4 ? WEFT_IP4 : WEFT_IP6}, destination = source;

	if ((!ip4 && type != 0x86dd) ||
	    ip + source_at + 2 * size > packet->bytes + packet->byte_count)
		return json_sprintf("ethertype 0x%04x", type);
	memcpy(source.bytes, ip + source_at, size);
	memcpy(destination.bytes, ip + source_at + size, size);
	return json_sprintf("%s > %s proto %u", weft_ip_text(&source).s,
			    weft_ip_text(&destination).s, ip[ip4 ? 9 : 6]);
}

static int show_packet(const struct weft_traced *packet, void *call)
{
	json_t *stages = json_array();

	for (const char *const *stage = packet->stages; *stage; stage++)
		json_array_append_new(stages, weft_json_text(*stage));
	return weft_reply_item(call,
			       json_pack("{so si so* so ss so* so*}", "packet", summary_of(packet),
					 "length", packet->length, "port",
					 text_or_none(packet->port), "stages", stages, "verdict",
					 packet->verdict, "reason", text_or_none(packet->reason),
					 "egress", text_or_none(packet->egress)));
}

static int trace_show(struct weft_call *call, struct weft_args *args)
{
	return weft_args_end(args) ?: weft_trace_walk(call->weft, show_packet, call);
}

static const struct weft_command trace_commands[] = {
	{"add", "N [FILTER]",
	 "Follows the next N packets that match, stage by stage.\n"
	 "FILTER is in tcpdump's syntax. The last trace is forgotten.",
	 trace_add},
	{"del", "", "Ends the trace, and forgets it.", trace_del},
	{"show", "", "Lists the traced packets, with their stages and verdicts.", trace_show,
	 WEFT_AS_BLOCKS},
	{0},
};

const struct weft_noun weft_trace_noun = {"trace", "where single packets go", trace_commands};

/* Never over a file that exists: a command that fails must change nothing. */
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

static int capture_add(struct weft_call *call, struct weft_args *args)
{
	const char *name = weft_arg_word(args, "the name of a new file");
	struct weft_capture_config config = {0};
	struct filter filter = {""};

	while (weft_args_more(args)) {
		if (weft_keyword(args, "rx"))
			config.rx = true;
		else if (weft_keyword(args, "tx"))
			config.tx = true;
		else if (weft_keyword(args, "drop"))
			config.drop = true;
		else if (weft_keyword(args, "dev"))
			config.port = weft_arg_word(args, "a port name");
		else if (weft_keyword(args, "count"))
			config.count = weft_arg_number(args, "a number of packets", 1, INT64_MAX);
		else if (weft_keyword(args, "snaplen"))
			config.snap_length =
				weft_arg_number(args, "a number of bytes", 14, UINT16_MAX);
		else if (weft_keyword(args, "filter"))
			filter = filter_of(args);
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

static int capture_del(struct weft_call *call, struct weft_args *args)
{
	struct weft_capture_info info;

	return weft_args_end(args) ?: weft_capture_stop(call->weft, &info, call->error)
					      ?: reply_counts(call, &info);
}

static int capture_show(struct weft_call *call, struct weft_args *args)
{
	const int status = weft_args_end(args);
	struct weft_capture_info info;

	if (status)
		return status;
	return weft_capture_get(call->weft, &info, NULL) ? weft_reply(call, json_object())
							 : reply_counts(call, &info);
}

static const struct weft_command capture_commands[] = {
	{"add", "FILE [rx] [tx] [drop] [dev PORT] [count N] [snaplen N] [filter FILTER]",
	 "Writes packets to a new pcapng file, with each drop's reason as a comment.\n"
	 "Without rx, tx or drop it takes all three. FILTER, in tcpdump's syntax, is the rest of "
	 "the line.",
	 capture_add},
	{"del", "", "Ends the capture, and closes its file.", capture_del},
	{"show", "", "Counts the packets that the capture has written, and missed.", capture_show},
	{0},
};

const struct weft_noun weft_capture_noun = {"capture", "packets to a pcapng file",
					    capture_commands};
