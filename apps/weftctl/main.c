/* SPDX-License-Identifier: BSD-3-Clause */
/* weftctl: sends commands to a running router. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include <weft/weft.h>

#include "top.h"

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: weftctl [--socket PATH] [--json] COMMAND\n"
	"       weftctl [--socket PATH] [--json] -f FILE\n"
	"       weftctl [--socket PATH] top [interval SECONDS] [count N]\n"
	"\n"
	"  top                 show rates, drops, the load of each core and batch sizes, live\n"
	"  -s, --socket PATH   the router's control socket (default: $WEFT_SOCKET, or else\n"
	"                      weft.sock in DPDK's runtime folder)\n"
	"  -j, --json          answer in JSON\n"
	"  -f, --file FILE     run a file of commands, up to the first that fails; - is standard input\n"
	"  -h, --help, --version\n"
	"\n"
	"`weftctl help NOUN [VERB]` explains the commands of these:\n\n";

static const struct option long_options[] = {
	{"socket", required_argument, NULL, 's'}, {"json", no_argument, NULL, 'j'},
	{"file", required_argument, NULL, 'f'},	  {"help", no_argument, NULL, 'h'},
	{"version", no_argument, NULL, 'V'},	  {0},
};

/* An engine that is never started can answer `help` and `version`. */
static int run_here(const struct weft_request *request, struct weft_error *error)
{
	struct weft_control *control = NULL;
	struct weft *weft = NULL;
	int status =
		weft_create(NULL, &weft, error) ?: weft_control_create(weft, NULL, &control, error);

	status = status ?: weft_control_run(control, request, error);
	weft_control_destroy(control);
	weft_destroy(weft);
	return status;
}

static bool is_noun(const char *line, const char *noun)
{
	return strcspn(line, " ") == strlen(noun) && strncmp(line, noun, strlen(noun)) == 0;
}

/* Only the router knows the commands of its own modules, so it is asked first. */
static int run_anywhere(const char *socket, const struct weft_request *request, bool warn,
			struct weft_error *error)
{
	const int status = weft_control_send(socket, request, error);

	if (status == 0 || status == -EINVAL)
		return status;
	if (warn)
		warnx("no router answers, so this is the version of weftctl");
	return run_here(request, error);
}

static int interrupt;

static void on_interrupt(int number)
{
	const int saved = errno;

	eventfd_write(interrupt, 1);
	errno = saved;
}

/* The first Ctrl-C asks the router for the summary. A second ends weftctl, in case none comes. */
static void forward_interrupt(struct weft_request *request)
{
	const struct sigaction action = {.sa_handler = on_interrupt,
					 .sa_flags = SA_RESETHAND | SA_RESTART};

	interrupt = eventfd(0, EFD_CLOEXEC);
	if (interrupt >= 0 && sigaction(SIGINT, &action, NULL) == 0)
		request->interrupt = &interrupt;
}

static int run(const char *socket, struct weft_request *request, int count, char **words,
	       struct weft_error *error)
{
	/* As in iproute2, "route help" is "help route". */
	if (count == 2 && strcmp(words[1], "help") == 0) {
		words[1] = words[0];
		words[0] = "help";
	}
	/* One argument may be a whole command. */
	if (count == 1)
		request->line = words[0];
	else if (count)
		request->words = (const char *const *)words;
	if (count && strcmp(words[0], "top") == 0)
		return top(socket, words + 1, error);
	if (count && (is_noun(words[0], "help") || is_noun(words[0], "version")))
		return run_anywhere(socket, request, is_noun(words[0], "version"), error);
	if (count && is_noun(words[0], "ping"))
		forward_interrupt(request);
	return weft_control_send(socket, request, error);
}

int main(int argc, char **argv)
{
	struct weft_request request = {.output = stdout};
	const char *socket = getenv("WEFT_SOCKET");
	struct weft_error error;
	bool help = false;
	int option;

	/* Options may follow the command too; after "--" nothing is one. */
	while ((option = getopt_long(argc, argv, "s:jf:h", long_options, NULL)) != -1) {
		if (option == 's')
			socket = optarg;
		else if (option == 'j')
			request.json = true;
		else if (option == 'f' && request.file)
			errx(EXIT_USAGE, "-f is given twice; expected one file");
		else if (option == 'f')
			request.file = optarg;
		else if (option == 'h')
			help = true;
		else if (option == 'V')
			return printf("weftctl %s\n", weft_version()) < 0;
		else
			errx(EXIT_USAGE, "see --help; a command's own options are words, as in "
					 "`ping ADDRESS count 3`");
	}
	if (argc - optind == 2 && strcmp(argv[optind], "help") == 0 &&
	    strcmp(argv[optind + 1], "top") == 0)
		help = true;
	if (help || (optind == argc && !request.file)) {
		request = (struct weft_request){.line = "help", .output = help ? stdout : stderr};
		fputs(usage, request.output);
		return run_here(&request, NULL) == 0 && help ? EXIT_SUCCESS : EXIT_USAGE;
	}
	if (request.file && optind < argc)
		errx(EXIT_USAGE, "unexpected '%s'; expected either a command or -f FILE",
		     argv[optind]);
	if (run(socket, &request, argc - optind, argv + optind, &error) == 0)
		return EXIT_SUCCESS;
	/* A file's mistakes start with FILE:LINE, where editors and tools look for it. */
	fprintf(stderr, "%s%s\n", request.file ? "" : "weftctl: ", error.message);
	return EXIT_FAILURE;
}
