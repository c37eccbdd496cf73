/* SPDX-License-Identifier: BSD-3-Clause */
/* `weftctl top` shows the differences between successive readings of the `show` commands. */
#include "top.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include <jansson.h>

#define NAME "%-18s"
#define HOME_AND_CLEAR "\033[H\033[J"

enum part {
	STATS,
	STAGES,
	WORKERS,
	PARTS
};

static const char *const commands[PARTS] = {"stats show", "stage show", "worker show"};

struct reading {
	json_t *parts[PARTS];
	double seconds;
};

struct screen {
	struct reading before, now;
	int lines_left; /* It is negative if there is no limit. */
};

static int fail(struct weft_error *error, int code, const char *message)
{
	snprintf(error->message, sizeof(error->message), "%s", message);
	return error->code = -code;
}

static int ask(const char *socket, const char *command, json_t **answer, struct weft_error *error)
{
	char *text = NULL;
	size_t size;
	const struct weft_request request = {
		.line = command, .json = true, .output = open_memstream(&text, &size)};

	if (!request.output)
		return fail(error, ENOMEM, "out of memory");

	const int status = weft_control_send(socket, &request, error);
	*answer = fclose(request.output) == 0 ? json_loads(text, 0, NULL) : NULL;
	free(text);
	return status || *answer ? status : fail(error, EPROTO, "the router's answer is not JSON");
}

static int take(const char *socket, struct reading *reading, struct weft_error *error)
{
	struct timespec now;
	int status = 0;

	clock_gettime(CLOCK_MONOTONIC, &now);
	*reading = (struct reading){.seconds = now.tv_sec + now.tv_nsec / 1e9};
	for (int part = 0; part < PARTS && !status; part++)
		status = ask(socket, commands[part], &reading->parts[part], error);
	return status;
}

static void release(struct reading *reading)
{
	for (int part = 0; part < PARTS; part++)
		json_decref(reading->parts[part]);
}

static double number(json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

/* A counter that is new, or has started again, is taken to have risen from zero. */
static double growth(json_t *before, json_t *now, const char *key)
{
	const double difference = number(now, key) - number(before, key);

	return difference < 0 ? number(now, key) : difference;
}

static double rate(const struct screen *screen, json_t *before, json_t *now, const char *key)
{
	return growth(before, now, key) / (screen->now.seconds - screen->before.seconds);
}

/* Names are users' text, so their control characters must not reach the terminal. */
__attribute__((format(printf, 2, 3))) static void line(struct screen *screen, const char *format,
						       ...)
{
	char text[256];
	va_list values;

	if (!screen->lines_left)
		return;
	screen->lines_left -= screen->lines_left > 0;
	va_start(values, format);
	vsnprintf(text, sizeof(text), format, values);
	va_end(values);
	for (const char *c = text; *c; c++)
		putchar((unsigned char)*c < ' ' || *c == 0x7f ? '?' : *c);
	putchar('\n');
}

static json_t *stats(const struct reading *reading, const char *key)
{
	return json_object_get(reading->parts[STATS], key);
}

static void show_ports(struct screen *s)
{
	const char *name;
	json_t *now;

	line(s, NAME "%12s%12s%12s%12s%12s", "PORT", "RX pkt/s", "TX pkt/s", "RX Mbit/s",
	     "TX Mbit/s", "missed/s");
	json_object_foreach(stats(&s->now, "ports"), name, now) {
		json_t *before = json_object_get(stats(&s->before, "ports"), name);

		line(s, NAME "%12.0f%12.0f%12.1f%12.1f%12.0f", name,
		     rate(s, before, now, "rx_packets"), rate(s, before, now, "tx_packets"),
		     rate(s, before, now, "rx_bytes") * 8e-6,
		     rate(s, before, now, "tx_bytes") * 8e-6, rate(s, before, now, "rx_missed"));
	}
}

static void show_workers(struct screen *s)
{
	json_t *worker;
	size_t i;

	line(s, NAME "%12s%12s%12s", "LCORE", "load", "queues", "state");
	json_array_foreach(s->now.parts[WORKERS], i, worker)
		line(s, "%-18.0f%11.1f%%%12.0f%12s", number(worker, "lcore"),
		     100 * number(worker, "load"), number(worker, "queues"),
		     json_string_value(json_object_get(worker, "state")) ?: "");
}

static void show_drops(struct screen *s)
{
	json_t *before = stats(&s->before, "drops"), *now = stats(&s->now, "drops"), *total;
	const char *reason;

	line(s, "%-30s%12s%16s", "DROP", "pkt/s", "total");
	json_object_foreach(now, reason, total)
		if (json_integer_value(total))
			line(s, "%-30s%12.0f%16.0f", reason, rate(s, before, now, reason),
			     json_number_value(total));
}

static json_t *same_stage(json_t *stages, json_t *stage)
{
	json_t *other;
	size_t i;

	json_array_foreach(stages, i, other)
		if (json_equal(json_object_get(other, "name"), json_object_get(stage, "name")) &&
		    json_equal(json_object_get(other, "hook"), json_object_get(stage, "hook")))
			return other;
	return NULL;
}

static void show_stages(struct screen *s)
{
	json_t *now;
	size_t i;

	line(s, NAME "%12s%12s%12s", "STAGE", "pkt/s", "batch size", "cycles/pkt");
	json_array_foreach(s->now.parts[STAGES], i, now) {
		json_t *before = same_stage(s->before.parts[STAGES], now);
		const double calls = growth(before, now, "calls");
		char cycles[32] = "-";

		if (number(now, "cycles_per_packet") > 0)
			snprintf(cycles, sizeof(cycles), "%.1f", number(now, "cycles_per_packet"));
		if (calls > 0)
			line(s, NAME "%12.0f%12.1f%12s",
			     json_string_value(json_object_get(now, "name")),
			     rate(s, before, now, "packets"),
			     growth(before, now, "packets") / calls, cycles);
	}
}

static void draw(struct screen *screen)
{
	void (*const sections[])(struct screen *) = {show_ports, show_workers, show_drops,
						     show_stages};
	struct winsize size;
	const bool is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;

	screen->lines_left = is_terminal ? size.ws_row - 1 : -1;
	if (is_terminal)
		fputs(HOME_AND_CLEAR, stdout);
	for (size_t i = 0; i < sizeof(sections) / sizeof(sections[0]); i++) {
		sections[i](screen);
		line(screen, "%s", "");
	}
	fflush(stdout);
}

static bool parse(char **words, double *interval, double *count)
{
	for (; *words; words += 2) {
		const bool is_count = strcmp(*words, "count") == 0;
		double *value = is_count ? count : interval;
		char *end;

		if (!words[1] || (!is_count && strcmp(*words, "interval") != 0))
			return false;
		*value = strtod(words[1], &end);
		if (*end || !(*value >= (is_count ? 1 : 0.01) && *value <= 1e9))
			return false;
	}
	return true;
}

int top(const char *socket, char **words, struct weft_error *error)
{
	double interval = 1, count = 0;
	struct screen screen;

	if (!parse(words, &interval, &count))
		return fail(error, EINVAL,
			    "expected top [interval SECONDS] [count N], with at least 0.01 and 1");

	const struct timespec pause = {(time_t)interval, (interval - (time_t)interval) * 1e9};
	int status = take(socket, &screen.now, error);

	for (long shown = 0; !status && (!count || shown < (long)count); shown++) {
		nanosleep(&pause, NULL);
		screen.before = screen.now;
		status = take(socket, &screen.now, error);
		if (!status)
			draw(&screen);
		release(&screen.before);
	}
	release(&screen.now);
	return status;
}
