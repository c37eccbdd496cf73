/* SPDX-License-Identifier: BSD-3-Clause */
#include "options.h"

#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include <rte_config.h>

#define FRAME_OVERHEAD 18 /* l3fwd's --max-pkt-len counts the Ethernet header and the FCS. */

#define refuse(...) (warnx(__VA_ARGS__), false)

static const char usage[] =
	"Usage: weft-l3fwd [EAL options --] OPTIONS\n"
	"An IPv4 and IPv6 router. `weftctl help` lists its commands.\n"
	"\n"
	"  -f FILE               run a file of commands; -f and -e repeat, and run in order\n"
	"  -e COMMAND            run one command\n"
	"  --check               validate everything, touch no device, and exit\n"
	"  --socket PATH         the control socket (default: weft.sock in DPDK's runtime folder)\n"
	"  --portable            use plain C in place of AVX2, even if the CPU has it\n"
	"  -h, --help, --version\n"
	"\n"
	"As in DPDK's l3fwd:\n"
	"  -p MASK               drive these of the EAL's ports (hexadecimal), as p0, p1...\n"
	"  -P                    route frames sent to any unicast MAC address\n"
	"  --config (PORT,QUEUE,LCORE)[,...]   poll these queues, on these lcores, and no others\n"
	"  --rule_ipv4 FILE, --rule_ipv6 FILE  routes, as lines of 'R<prefix> <port>'\n"
	"  --eth-dest PORT,MAC   the next hop on a port (default: 02:00:00:00:00:<port>)\n"
	"  --max-pkt-len BYTES   the longest frame, with header and FCS\n"
	"  --rx-queue-size N, --tx-queue-size N\n"
	"  --no-numa, --per-port-pool\n"
	"  --lookup lpm|fib, -L, --parse-ptype, --mode poll, --disable-rss\n"
	"                        accepted, and need no action\n"
	"  --mbcache N, --burst N, --rx-burst N, --tx-burst N\n"
	"                        accepted with a notice; Weft chooses these itself\n";

enum {
	OPT_CHECK = 256,
	OPT_SOCKET,
	OPT_PORTABLE,
	OPT_VERSION,
	OPT_CONFIG,
	OPT_RULE_IPV4,
	OPT_RULE_IPV6,
	OPT_ETH_DEST,
	OPT_MAX_PKT_LEN,
	OPT_RX_QUEUE_SIZE,
	OPT_TX_QUEUE_SIZE,
	OPT_NO_NUMA,
	OPT_PER_PORT_POOL,
	OPT_LOOKUP,
	OPT_MODE,
	OPT_NEEDLESS,
	OPT_MBCACHE,
	OPT_BURST,
	OPT_OTHER_MODE,
};

static const struct option long_options[] = {
	{"help", no_argument, NULL, 'h'},
	{"version", no_argument, NULL, OPT_VERSION},
	{"check", no_argument, NULL, OPT_CHECK},
	{"socket", required_argument, NULL, OPT_SOCKET},
	{"portable", no_argument, NULL, OPT_PORTABLE},
	{"config", required_argument, NULL, OPT_CONFIG},
	{"rule_ipv4", required_argument, NULL, OPT_RULE_IPV4},
	{"rule_ipv6", required_argument, NULL, OPT_RULE_IPV6},
	{"eth-dest", required_argument, NULL, OPT_ETH_DEST},
	{"max-pkt-len", required_argument, NULL, OPT_MAX_PKT_LEN},
	{"rx-queue-size", required_argument, NULL, OPT_RX_QUEUE_SIZE},
	{"tx-queue-size", required_argument, NULL, OPT_TX_QUEUE_SIZE},
	{"no-numa", no_argument, NULL, OPT_NO_NUMA},
	{"per-port-pool", no_argument, NULL, OPT_PER_PORT_POOL},
	{"lookup", required_argument, NULL, OPT_LOOKUP},
	{"mode", required_argument, NULL, OPT_MODE},
	{"parse-ptype", no_argument, NULL, OPT_NEEDLESS},
	{"ipv6", no_argument, NULL, OPT_NEEDLESS},
	{"relax-rx-offload", no_argument, NULL, OPT_NEEDLESS},
	{"disable-rss", no_argument, NULL, OPT_NEEDLESS},
	{"mbcache", required_argument, NULL, OPT_MBCACHE},
	{"burst", required_argument, NULL, OPT_BURST},
	{"rx-burst", required_argument, NULL, OPT_BURST},
	{"tx-burst", required_argument, NULL, OPT_BURST},
	{"hash-entry-num", optional_argument, NULL, OPT_OTHER_MODE},
	{"alg", optional_argument, NULL, OPT_OTHER_MODE},
	{"eventq-sched", optional_argument, NULL, OPT_OTHER_MODE},
	{"event-eth-rxqs", optional_argument, NULL, OPT_OTHER_MODE},
	{"event-vector", optional_argument, NULL, OPT_OTHER_MODE},
	{"event-vector-size", optional_argument, NULL, OPT_OTHER_MODE},
	{"event-vector-tmo", optional_argument, NULL, OPT_OTHER_MODE},
	{0},
};

/* The take_ functions skip blanks, and then move `*text` past what they have parsed. */
static bool take_char(const char **text, char c)
{
	*text += strspn(*text, " \t");
	if (**text != c)
		return false;
	*text += c != 0;
	return true;
}

static bool take_number(const char **text, int base, unsigned max, unsigned *number)
{
	char *end;

	*text += strspn(*text, " \t");
	const unsigned long value = strtoul(*text, &end, base);
	if (!isxdigit((unsigned char)**text) || end == *text || value > max)
		return false;
	*text = end;
	*number = value;
	return true;
}

static bool parse_size(const char *option, const char *text, unsigned min, unsigned max,
		       uint16_t *size)
{
	const char *at = text;
	unsigned value;

	if (!take_number(&at, 10, max, &value) || *at || value < min)
		return refuse("--%s: '%s' will not do; expected a number from %u to %u", option,
			      text, min, max);
	*size = value;
	return true;
}

/* Weft sizes its caches and bursts itself, but a value that is no number is still a mistake. */
static bool ignore_size(const char *option, const char *text, unsigned max)
{
	uint16_t size;

	if (!parse_size(option, text, 0, max, &size))
		return false;
	warnx("--%s has no effect; Weft chooses that size itself", option);
	return true;
}

static bool parse_mask(struct options *options, const char *text)
{
	const char *at = text;

	if (take_number(&at, 16, UINT32_MAX, &options->port_mask) && !*at && options->port_mask)
		return true;
	return refuse("-p: '%s' is not a port mask; expected 0x1 to 0xffffffff, such as 0x3", text);
}

/*
 * l3fwd reads only what is inside parentheses, so scripts pass it stray quotes and all kinds of
 * separators. Letters and digits outside them are refused, as they suggest a lost parenthesis.
 */
static const char *skip_separators(const char *text)
{
	while (*text && *text != '(' && !isalnum((unsigned char)*text))
		text++;
	return text;
}

static bool parse_pins(struct options *options, const char *text)
{
	const char *at = skip_separators(text);

	options->pin_count = 0;
	do {
		struct pin pin;

		if (!take_char(&at, '(') || !take_number(&at, 0, WEFT_MAX_PORTS - 1, &pin.port) ||
		    !take_char(&at, ',') || !take_number(&at, 0, WEFT_MAX_QUEUES - 1, &pin.queue) ||
		    !take_char(&at, ',') || !take_number(&at, 0, RTE_MAX_LCORE - 1, &pin.lcore) ||
		    !take_char(&at, ')'))
			return refuse(
				"--config: '%s' is wrong at '%s'; expected (PORT,QUEUE,LCORE),... "
				"with numbers below %d, %d and %d",
				text, at, WEFT_MAX_PORTS, WEFT_MAX_QUEUES, RTE_MAX_LCORE);
		for (unsigned i = 0; i < options->pin_count; i++)
			if (options->pins[i].port == pin.port &&
			    options->pins[i].queue == pin.queue)
				return refuse(
					"--config: queue %u of port %u is given twice; expected one "
					"lcore for it",
					pin.queue, pin.port);
		options->pins[options->pin_count++] = pin;
		at = skip_separators(at);
	} while (*at);
	return true;
}

static bool parse_eth_dest(struct options *options, const char *text)
{
	const char *at = text;
	unsigned port;
	struct weft_mac mac;

	if (!take_number(&at, 10, WEFT_MAX_PORTS - 1, &port) || !take_char(&at, ',') ||
	    weft_mac_parse(at, &mac, NULL) != 0 ||
	    memcmp(&mac, &(struct weft_mac){0}, sizeof(mac)) == 0)
		return refuse("--eth-dest: '%s' will not do; expected PORT,MAC such as "
			      "0,02:00:00:00:00:01",
			      text);
	options->control.rule_macs[port] = mac;
	return true;
}

static bool parse_l3fwd_option(struct options *options, int option, const char *name)
{
	struct weft_port_config *port = &options->port;

	switch (option) {
	case 'p':
		return parse_mask(options, optarg);
	case 'P':
		port->promiscuous = true;
		return true;
	case OPT_CONFIG:
		return parse_pins(options, optarg);
	case OPT_RULE_IPV4:
	case OPT_RULE_IPV6:
		options->rules[option == OPT_RULE_IPV6] = optarg;
		return true;
	case OPT_ETH_DEST:
		return parse_eth_dest(options, optarg);
	case OPT_MAX_PKT_LEN:
		if (!parse_size(name, optarg, WEFT_MIN_MTU + FRAME_OVERHEAD,
				WEFT_MAX_MTU + FRAME_OVERHEAD, &port->mtu))
			return false;
		port->mtu -= FRAME_OVERHEAD;
		return true;
	case OPT_RX_QUEUE_SIZE:
		return parse_size(name, optarg, 1, UINT16_MAX, &port->rx_ring);
	case OPT_TX_QUEUE_SIZE:
		return parse_size(name, optarg, 1, UINT16_MAX, &port->tx_ring);
	case OPT_MBCACHE:
		return ignore_size(name, optarg, RTE_MEMPOOL_CACHE_MAX_SIZE);
	case OPT_BURST:
		return ignore_size(name, optarg, UINT16_MAX);
	case OPT_NO_NUMA:
		options->engine.ignore_numa = true;
		return true;
	case OPT_PER_PORT_POOL:
		options->engine.pool_per_port = true;
		return true;
	case OPT_LOOKUP:
		return strcmp(optarg, "lpm") == 0 || strcmp(optarg, "fib") == 0 ||
		       refuse("--lookup=%s is not supported; expected lpm or fib", optarg);
	case OPT_MODE:
		return strcmp(optarg, "poll") == 0 ||
		       refuse("--mode=%s is not supported; expected poll", optarg);
	case 'E':
		return refuse(
			"-E (exact match, --lookup=em) is not supported; expected lpm or fib");
	case OPT_OTHER_MODE:
		return refuse(
			"--%s belongs to l3fwd's em, acl or eventdev mode, which is not supported",
			name);
	case 'L':
	case OPT_NEEDLESS:
		return true;
	default:
		return refuse("options for the EAL go before '--'; see --help");
	}
}

/* Settings for ports that -p does not name would otherwise be silently ignored. */
static bool check_ports(const struct options *options)
{
	const struct weft_port_config *port = &options->port;

	if (!options->port_mask &&
	    (port->promiscuous || port->mtu || port->rx_ring || port->tx_ring))
		return refuse("-P, --max-pkt-len and the queue sizes are for the ports of -p; "
			      "`port add` has its own settings");
	for (unsigned i = 0; i < options->pin_count; i++)
		if (!(options->port_mask >> options->pins[i].port & 1))
			return refuse("--config names port %u; expected a port in the mask of -p",
				      options->pins[i].port);
	return true;
}

enum verdict options_parse(struct options *options, int argc, char **argv)
{
	int option, index = 0;

	options->eal_argc = 1;
	for (int i = 1; i < argc && optind == 1; i++) {
		if (strcmp(argv[i], "--") == 0) {
			options->eal_argc = i;
			optind = i + 1;
		}
	}
	options->requests = calloc(argc, sizeof(*options->requests));
	if (!options->requests)
		err(EXIT_FAILURE, "cannot read the options");

	/* The EAL will need its arguments in order, so getopt_long() gets only those after "--". */
	char **own = argv + optind - 1, *const displaced = *own;
	const int count = argc - optind + 1;

	*own = argv[0];
	optind = 1;
	while ((option = getopt_long(count, own, "+hf:e:p:PLE", long_options, &index)) != -1) {
		if (option == 'h' || option == OPT_VERSION) {
			if (option == 'h')
				fputs(usage, stdout);
			else
				printf("weft-l3fwd %s\n", weft_version());
			return OPTIONS_ANSWERED;
		}
		if (option == 'f')
			options->requests[options->request_count++].file = optarg;
		else if (option == 'e')
			options->requests[options->request_count++].line = optarg;
		else if (option == OPT_CHECK)
			options->check = true;
		else if (option == OPT_SOCKET)
			options->socket = optarg;
		else if (option == OPT_PORTABLE)
			options->engine.portable = true;
		else if (!parse_l3fwd_option(options, option, long_options[index].name))
			return OPTIONS_BAD;
	}
	*own = displaced;
	if (optind < count) {
		warnx("unexpected '%s'; expected an option, such as -f FILE; see --help",
		      own[optind]);
		return OPTIONS_BAD;
	}
	return check_ports(options) ? OPTIONS_GOOD : OPTIONS_BAD;
}
