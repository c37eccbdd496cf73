/* SPDX-License-Identifier: BSD-3-Clause */
/* weft-rfc2544: measures the device between two ports. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <rte_eal.h>

#include <weft/engine.h>

#include "command.h"
#include "options.h"

#define EXIT_TOO_SLOW 3
#define EXIT_SIGNAL 128
/* A log is not told of a delay shorter than this. */
#define LOG_SLACK_SECONDS 10

static volatile sig_atomic_t stopped_by;
static unsigned columns; /* This is the terminal's width, or 0 if stderr is not a terminal. */
static char shown[128];
static struct command reset_command, flush_command;

static void stop(int signal)
{
	stopped_by = signal;
}

static void clear_progress(void)
{
	if (columns && *shown)
		fputs("\r\033[K", stderr);
	*shown = '\0';
}

static void write_log(void *context, enum weft_log_level level, const char *line)
{
	clear_progress();
	warnx("%s", line);
}

/*
 * A terminal gets one line that changes. A log gets a line for each benchmark and size, and another
 * when the run is going to take over twice as long as the last line said.
 */
static bool show_progress(void *context, const char *activity, double seconds_left)
{
	static double outdated_by;
	const double now = time(NULL);
	const int step = strcspn(activity, ":");
	const unsigned left = seconds_left;
	char line[sizeof(shown)];

	snprintf(line, sizeof(line), "%.*s; about %u:%02u:%02u left",
		 columns ? (int)strlen(activity) : step, activity, left / 3600, left / 60 % 60,
		 left % 60);
	if (columns && strcmp(line, shown) != 0)
		fprintf(stderr, "\r%.*s\033[K", (int)columns - 1, line);
	if (!columns && (strncmp(line, shown, step + 1) != 0 || now + left > outdated_by)) {
		fprintf(stderr, "%s\n", line);
		outdated_by = now + 2 * seconds_left + LOG_SLACK_SECONDS;
	}
	memcpy(shown, line, sizeof(shown));
	return !stopped_by;
}

/* A run takes hours, so the output path is checked first. An existing file is not changed. */
static void check_writable(const char *path)
{
	struct stat status;

	if (!path)
		return;

	const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
	if (fd >= 0) {
		close(fd);
		unlink(path);
	} else if (errno == EEXIST && stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
		errx(EXIT_USAGE, "cannot write %s: it is a folder", path);
	} else if (errno != EEXIST || access(path, W_OK) != 0) {
		err(EXIT_USAGE, "cannot write %s", path);
	}
}

static bool write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");
	bool written = file && fprintf(file, "%s\n", text) >= 0;

	if (file && fclose(file) != 0)
		written = false;
	if (!written)
		warn("cannot write %s", path);
	return written;
}

/* A pipe or a terminal gets only the final results. */
static void save(void *context, const char *results)
{
	const struct options *options = context;
	struct stat status;

	if (options->json && (lstat(options->json, &status) != 0 || S_ISREG(status.st_mode)))
		write_file(options->json, results);
}

static void closing(void *context)
{
	const struct options *options = context;

	clear_progress();
	if (options->close_command && system(options->close_command) != 0)
		warnx("the close command failed");
}

/* Ctrl-C also kills a command. The run is then about to end as interrupted, and not as failed. */
static int poll_unless_stopped(struct command *command, struct weft_error *error)
{
	const int result = command_poll(command, error);

	return stopped_by ? 1 : result;
}

static int reset(void *context, struct weft_error *error)
{
	const struct options *options = context;

	if (options->reset_command)
		return poll_unless_stopped(&reset_command, error);
	fputs("\nweft-rfc2544: reset the device now\n", stderr);
	return 0;
}

static int flush(void *context, struct weft_error *error)
{
	return poll_unless_stopped(&flush_command, error);
}

static char *read_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL;
	size_t room = 0;

	if (!file)
		err(EXIT_FAILURE, "cannot read %s", path);
	if (getdelim(&text, &room, '\0', file) < 0) {
		warnx("cannot read %s: %s", path, ferror(file) ? strerror(errno) : "it is empty");
		free(text);
		text = NULL;
	}
	fclose(file);
	return text;
}

/* Writes all it can: one full disk must not cost the other reports. */
static bool report(const struct options *options, const char *results)
{
	struct weft_error error;
	char *table = NULL, *html = NULL;
	const bool rendered =
		weft_rfc2544_render(results, WEFT_RFC2544_TABLE, &table, &error) == 0 &&
		weft_rfc2544_render(results, WEFT_RFC2544_HTML, &html, &error) == 0;
	bool written = rendered;

	if (!rendered)
		warnx("%s: %s", options->load ? options->load : "results", error.message);
	if (options->json && (rendered || !options->load))
		written &= write_file(options->json, results);
	if (options->html && html)
		written &= write_file(options->html, html);
	if (table && (fputs(table, stdout) < 0 || fflush(stdout) != 0)) {
		warn("cannot write the table");
		written = false;
	}
	free(table);
	free(html);
	return written;
}

static int measure(struct options *options, char **argv, char **results, struct weft_error *error)
{
	const struct sigaction action = {.sa_handler = stop, .sa_flags = SA_RESTART};
	struct winsize window;

	if (options->reset_command)
		reset_command = command_prepare("reset", options->reset_command);
	if (options->flush_command)
		flush_command = command_prepare("flush", options->flush_command);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (signal(SIGHUP, stop) == SIG_IGN)
		signal(SIGHUP, SIG_IGN); /* Under nohup, it stays ignored. */
	signal(SIGPIPE, SIG_IGN);
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0)
		columns = window.ws_col ? window.ws_col : 80;
	options->config.log.write = write_log;
	options->config.context = options;
	options->config.save = save;
	options->config.closing = closing;
	options->config.progress = show_progress;
	options->config.reset = reset;

	int result = weft_eal_init(options->eal_argc, argv, false, error);
	if (result)
		return result;
	result = weft_rfc2544_run(&options->config, results, error);
	clear_progress();
	rte_eal_cleanup();
	return result;
}

int main(int argc, char **argv)
{
	struct options options = {0};
	struct weft_error error;
	char *results = NULL;
	int result = 0, code = EXIT_SUCCESS;

	options_parse(&options, argc, argv, flush);
	check_writable(options.json);
	check_writable(options.html);
	if (options.load)
		results = read_file(options.load);
	else
		result = measure(&options, argv, &results, &error);
	if (!results || !report(&options, results))
		code = EXIT_FAILURE;
	if (result)
		code = result == -EINTR ? EXIT_SIGNAL + stopped_by : EXIT_FAILURE;
	if (!code && options.min_rate) {
		result = weft_rfc2544_require(results, options.min_rate, options.min_rate_unit,
					      &error);
		code = result ? EXIT_TOO_SLOW : EXIT_SUCCESS;
	}
	if (result)
		warnx("%s", error.message);
	free(results);
	return code;
}
