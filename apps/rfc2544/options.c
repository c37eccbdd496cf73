/* SPDX-License-Identifier: BSD-3-Clause */
/* This file parses the command line. */
#include "options.h"

#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/engine.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define JUMBO_SIZE 9018

static const char usage[] =
	"Usage: weft-rfc2544 [EAL options --] --left DEVICE --right DEVICE [OPTION]...\n"
	"       weft-rfc2544 --load FILE [--html FILE] [--min-rate RATE]\n"
	"Measures the device between two ports, as RFC 2544 and RFC 9693 describe.\n"
	"DEVICE is a PCI address, or devargs such as net_af_packet0,iface=veth0.\n"
	"\n"
	"What to measure\n"
	"  --tests LIST            of throughput,latency,loss,back-to-back (the default),\n"
	"                          recovery, reset, connection-rate, capacity; or all\n"
	"  --sizes LIST            bytes with the FCS, jumbo, imix; default: 64,128,...,1518\n"
	"  --duration SECONDS      of a trial; default: 60. Waits and repeats shrink with it\n"
	"  --quick                 a first look: trials of 1 s, three sizes, 1% resolution\n"
	"  --line-rate RATE        like 10gbit; default: the link's, or 10gbit if it is virtual\n"
	"  --loss-tolerance PCT    also find the highest rate that loses no more than this\n"
	"  --resolution PCT        of the searches; default: 0.5\n"
	"  --repeats N             of each measurement; default: the RFC's\n"
	"  --drain SECONDS         how long to wait for missing frames; default: 2\n"
	"  --reset-command CMD     run by sh to reset the device; default: you are asked to\n"
	"  --reset-timeout SECONDS how long the reset may take; default: 600\n"
	"  --close-command CMD     run by sh at the end, while the ports are still up\n"
	"Traffic (for --left-X there is also --right-X)\n"
	"  --one-way               left to right only\n"
	"  --ipv6                  from 2001:2::2 and 2001:2:0:1::2 (RFC 5180)\n"
	"  --flows N               that differ in their UDP source port; default: 1\n"
	"  --bridge                the device is a switch or a wire, not a router\n"
	"  --vlan ID               on both sides\n"
	"  --left-vlan ID\n"
	"  --left-ip ADDRESS       the tester's; default: 198.18.0.2 left, 198.19.0.2 right\n"
	"  --left-dut ADDRESS      the device's; default: the tester's, ending in 1\n"
	"  --left-dut-mac MAC      for a device that does not answer ARP or ND\n"
	"  --left-network PREFIX   routed via the tester: flows to this side spread over it\n"
	"A NAT or stateful firewall, with its inside on the left\n"
	"  --connections N         that carry the traffic; the default tests are then\n"
	"                          throughput,latency,connection-rate,capacity\n"
	"  --flush-command CMD     run by sh to empty the device's table before each trial\n"
	"  --connection-timeout SECONDS\n"
	"                          the device's, for UDP; waited out if there is no command\n"
	"Results (a table always goes to stdout)\n"
	"  --json FILE, --html FILE\n"
	"  --title TEXT            names the device in the reports\n"
	"  --load FILE             report on saved JSON results, and measure nothing\n"
	"  --min-rate RATE         exit with 3 if throughput is below it at any size;\n"
	"                          like 1.5mfps, 8gbit or 95%\n";

/* getopt_long() returns these. A --right option has its --left option's letter in upper case. */
static const struct option long_options[] = {
	{"left", 1, NULL, 'd'},
	{"right", 1, NULL, 'D'},
	{"left-ip", 1, NULL, 'i'},
	{"right-ip", 1, NULL, 'I'},
	{"left-dut", 1, NULL, 'g'},
	{"right-dut", 1, NULL, 'G'},
	{"left-dut-mac", 1, NULL, 'm'},
	{"right-dut-mac", 1, NULL, 'M'},
	{"left-network", 1, NULL, 'n'},
	{"right-network", 1, NULL, 'N'},
	{"left-vlan", 1, NULL, 'v'},
	{"right-vlan", 1, NULL, 'V'},
	{"vlan", 1, NULL, 'w'},
	{"tests", 1, NULL, 't'},
	{"sizes", 1, NULL, 's'},
	{"duration", 1, NULL, 'u'},
	{"quick", 0, NULL, 'q'},
	{"line-rate", 1, NULL, 'l'},
	{"loss-tolerance", 1, NULL, 'p'},
	{"resolution", 1, NULL, 'e'},
	{"repeats", 1, NULL, 'r'},
	{"drain", 1, NULL, 'a'},
	{"reset-command", 1, NULL, 'c'},
	{"reset-timeout", 1, NULL, 'o'},
	{"one-way", 0, NULL, '1'},
	{"ipv6", 0, NULL, '6'},
	{"flows", 1, NULL, 'f'},
	{"bridge", 0, NULL, 'b'},
	{"connections", 1, NULL, 'C'},
	{"flush-command", 1, NULL, 'F'},
	{"connection-timeout", 1, NULL, 'O'},
	{"json", 1, NULL, 'j'},
	{"html", 1, NULL, 'H'},
	{"title", 1, NULL, 'T'},
	{"load", 1, NULL, 'L'},
	{"min-rate", 1, NULL, 'R'},
	{"close-command", 1, NULL, 'x'},
	{"help", 0, NULL, 'h'},
	{"version", 0, NULL, 'y'},
	{0},
};

struct argument {
	const char *option;
	char *text;
};

_Noreturn static void refuse(const struct argument *argument, const char *expected)
{
	errx(EXIT_USAGE, "--%s: '%s' is not %s", argument->option, argument->text, expected);
}

/* Returns NAN unless the text begins with a plain decimal number. */
static double leading_number(const char *text, const char **rest)
{
	char *end;
	const double value = strtod(text, &end);

	*rest = end;
	return end > text && strspn(text, "0123456789.e+-") >= (size_t)(end - text) &&
			       isfinite(value)
		       ? value
		       : NAN;
}

static double seconds(const struct argument *argument)
{
	const char *unit;
	const double value = leading_number(argument->text, &unit);

	if (!(value > 0) || (*unit && strcmp(unit, "s") != 0))
		refuse(argument, "a number of seconds above 0");
	return value;
}

static double fraction(const struct argument *argument, bool may_be_zero)
{
	const char *unit;
	const double value = leading_number(argument->text, &unit);

	if (!(value > 0 || (value == 0 && may_be_zero)) || (*unit && strcmp(unit, "%") != 0))
		refuse(argument, "a percentage, like 0.1");
	return value / 100;
}

static unsigned whole(const struct argument *argument, unsigned least, const char *expected)
{
	const size_t digits = strspn(argument->text, "0123456789");
	const unsigned long value = strtoul(argument->text, NULL, 10);

	if (!digits || digits > 9 || argument->text[digits] || value < least)
		refuse(argument, expected);
	return value;
}

static unsigned count(const struct argument *argument)
{
	return whole(argument, 1, "a whole number above 0");
}

/* Returns 0 if the text is not a rate. */
static double rate(const char *text, enum weft_rfc2544_unit *unit)
{
	static const char prefixes[] = "kmgt";
	const char *name;
	double value = leading_number(text, &name);

	if (strcmp(name, "%") == 0) {
		*unit = WEFT_RFC2544_PERCENT;
		return value > 0 && value <= 100 ? value : 0;
	}

	const char *prefix = *name ? strchr(prefixes, *name | 0x20) : NULL;
	if (prefix) {
		value *= pow(1000, 1 + prefix - prefixes);
		name++;
	}
	if (!strcasecmp(name, "bit"))
		*unit = WEFT_RFC2544_BITS;
	else if (!strcasecmp(name, "fps") || !strcasecmp(name, "pps") || (!*name && !prefix))
		*unit = WEFT_RFC2544_FPS;
	else
		return 0;
	return value > 0 ? value : 0;
}

static double line_rate(const struct argument *argument)
{
	enum weft_rfc2544_unit unit = WEFT_RFC2544_FPS;
	const double value = rate(argument->text, &unit);

	if (!value || unit != WEFT_RFC2544_BITS)
		refuse(argument, "a rate like 10gbit or 100mbit");
	return value;
}

static void parse_tests(struct argument list, struct options *options)
{
	/* They are in the order of enum weft_rfc2544_test. */
	static const char *const names[] = {"throughput",      "latency",  "loss",
					    "back-to-back",    "recovery", "reset",
					    "connection-rate", "capacity"};

	options->config.tests = 0;
	options->all_tests = false;
	while (list.text) {
		const struct argument name = {list.option, strsep(&list.text, ",")};
		unsigned i = 0;

		while (i < COUNT(names) && strcmp(name.text, names[i]) != 0)
			i++;
		if (i < COUNT(names))
			options->config.tests |= 1 << i;
		else if (strcmp(name.text, "all") == 0)
			options->all_tests = true;
		else
			refuse(&name,
			       "throughput, latency, loss, back-to-back, recovery, reset, connection-rate, capacity or all");
	}
}

static void parse_sizes(struct argument list, unsigned *sizes)
{
	memset(sizes, 0, WEFT_RFC2544_MAX_SIZES * sizeof(*sizes));
	for (unsigned i = 0; list.text; i++) {
		const struct argument size = {list.option, strsep(&list.text, ",")};

		if (i == WEFT_RFC2544_MAX_SIZES)
			errx(EXIT_USAGE, "--sizes: at most %d fit in one run",
			     WEFT_RFC2544_MAX_SIZES);
		if (!strcasecmp(size.text, "imix"))
			sizes[i] = WEFT_RFC2544_IMIX;
		else if (!strcasecmp(size.text, "jumbo"))
			sizes[i] = JUMBO_SIZE;
		else
			sizes[i] =
				whole(&size, 64, "a frame size of 64 bytes or more, jumbo or imix");
	}
}

static void parse_side(struct weft_rfc2544_side *side, int key, const struct argument *argument)
{
	struct weft_error error;

	if (key == 'd')
		side->device = argument->text;
	if (key == 'v')
		side->vlan = count(argument);
	if ((key == 'i' && weft_ip_parse(argument->text, &side->address, &error)) ||
	    (key == 'g' && weft_ip_parse(argument->text, &side->dut, &error)) ||
	    (key == 'm' && weft_mac_parse(argument->text, &side->dut_mac, &error)) ||
	    (key == 'n' && weft_prefix_parse(argument->text, &side->network, &error)))
		errx(EXIT_USAGE, "--%s: %s", argument->option, error.message);
}

static void parse_measuring(struct options *options, int key, const struct argument *argument)
{
	struct weft_rfc2544_config *config = &options->config;

	/* clang-format off */
	switch (key) {
	case 't': parse_tests(*argument, options); break;
	case 's': parse_sizes(*argument, config->sizes); break;
	case 'u': config->duration = seconds(argument); break;
	case 'a': config->drain = seconds(argument); break;
	case 'o': config->reset_timeout = seconds(argument); break;
	case 'l': config->line_rate = line_rate(argument); break;
	case 'p': config->loss_tolerance = fraction(argument, true); break;
	case 'e': config->resolution = fraction(argument, false); break;
	case 'r': config->repeats = count(argument); break;
	case 'f': config->flows = count(argument); break;
	case 'C': config->connections = count(argument); break;
	case 'O': config->connection_timeout = seconds(argument); break;
	case 'F': options->flush_command = argument->text; break;
	case 'w': config->left.vlan = config->right.vlan = count(argument); break;
	case '1': config->one_way = true; break;
	case '6': config->ipv6 = true; break;
	case 'b': config->bridge = true; break;
	case 'T': config->title = argument->text; break;
	case 'c': options->reset_command = argument->text; break;
	case 'x': options->close_command = argument->text; break;
	case 'q': options->quick = true; break;
	default: parse_side(key & 0x20 ? &config->left : &config->right, key | 0x20, argument);
	}
	/* clang-format on */
}

/* Returns false if the option is not about reporting. */
static bool parse_reporting(struct options *options, int key, const struct argument *argument)
{
	if (key == 'j')
		options->json = argument->text;
	else if (key == 'H')
		options->html = argument->text;
	else if (key == 'L')
		options->load = argument->text;
	else if (key != 'R')
		return false;
	else if (!(options->min_rate = rate(argument->text, &options->min_rate_unit)))
		refuse(argument, "a rate like 1.5mfps, 8gbit or 95%");
	return true;
}

/* Applies --quick, except to settings that were given explicitly. */
static void make_quick(struct weft_rfc2544_config *config)
{
	const bool ipv6 = config->ipv6 || config->left.address.family == WEFT_IP6 ||
			  config->right.address.family == WEFT_IP6;

	if (!config->duration)
		config->duration = 1;
	if (!config->resolution)
		config->resolution = 0.01;
	if (!config->sizes[0])
		memcpy(config->sizes, (unsigned[]){ipv6 ? 128 : 64, 512, 1518},
		       3 * sizeof(unsigned));
}

static void check_measuring(struct options *options)
{
	struct weft_rfc2544_config *config = &options->config;
	struct weft_error error;

	if (!config->left.device || !config->right.device)
		errx(EXIT_USAGE, "--left DEVICE and --right DEVICE are needed; see --help");
	if (options->all_tests)
		config->tests |=
			(WEFT_RFC2544_RESET - 1) |
			(config->connections ? WEFT_RFC2544_CONNECTION_RATE | WEFT_RFC2544_CAPACITY
					     : WEFT_RFC2544_RESET);
	if (options->reset_command && !(config->tests & WEFT_RFC2544_RESET))
		errx(EXIT_USAGE, "--reset-command needs reset among the --tests");
	if (options->min_rate && config->tests)
		config->tests |= WEFT_RFC2544_THROUGHPUT;
	if (options->quick)
		make_quick(config);
	if (weft_rfc2544_check(config, &error) != 0)
		errx(EXIT_USAGE, "%s", error.message);
}

void options_parse(struct options *options, int argc, char **argv,
		   int (*flush)(void *context, struct weft_error *error))
{
	const char *measuring = NULL;
	int first = 1, key, index;

	for (int i = 1; i < argc && first == 1; i++)
		if (strcmp(argv[i], "--") == 0)
			first = i + 1;
	options->eal_argc = first == 1 ? 1 : first - 1;
	optind = first;
	for (int at = first; (key = getopt_long(argc, argv, "+:h", long_options, &index)) != -1;
	     at = optind) {
		if (key == 'h' || key == 'y') {
			key == 'h' ? fputs(usage, stdout)
				   : printf("weft-rfc2544 %s\n", weft_version());
			exit(EXIT_SUCCESS);
		}
		if (key == ':')
			errx(EXIT_USAGE, "%s needs a value; see --help", argv[at]);
		if (key == '?')
			errx(EXIT_USAGE, "unknown option '%s'; see --help%s", argv[at],
			     first == 1 ? " (the EAL's options go first, before --)" : "");

		const struct argument argument = {long_options[index].name, optarg ?: ""};
		if (!parse_reporting(options, key, &argument)) {
			parse_measuring(options, key, &argument);
			measuring = argument.option;
		}
	}
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected '%s'; see --help", argv[optind]);
	if (options->load && measuring)
		errx(EXIT_USAGE, "--%s has no effect with --load, which measures nothing",
		     measuring);
	if (options->flush_command)
		options->config.flush = flush;
	if (!options->load)
		check_measuring(options);
}
