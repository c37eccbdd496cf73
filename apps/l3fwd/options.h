/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line has the options of DPDK's l3fwd, and Weft's own. */
#pragma once

#include <weft/weft.h>

#define MAX_PINS (WEFT_MAX_PORTS * WEFT_MAX_QUEUES)

struct options {
	struct weft_config engine;
	struct weft_control_config control;
	int eal_argc; /* This many arguments are the EAL's, counting the program's name. */
	const char *socket;
	bool check;

	/* These come from l3fwd's options. */
	uint32_t port_mask;
	struct weft_port_config port; /* Every port of the mask gets these settings. */
	const char *rules[2];
	struct pin {
		unsigned port, queue, lcore;
	} pins[MAX_PINS];
	unsigned pin_count;

	struct weft_request *requests; /* These are -f and -e, in order. The caller frees them. */
	unsigned request_count;
};

enum verdict {
	OPTIONS_GOOD,
	OPTIONS_ANSWERED, /* It has printed the help or the version. */
	OPTIONS_BAD,
};

/* Prints its own messages. */
enum verdict options_parse(struct options *options, int argc, char **argv);

/* Gives the engine all that the options ask for. */
int options_apply(const struct options *options, struct weft *weft, struct weft_control *control,
		  struct weft_error *error);
/* These give it the parts that come before and after -f and -e. `context` is the options. */
int options_before_file(struct weft *weft, struct weft_control *control, void *context,
			struct weft_error *error);
int options_after_file(struct weft *weft, struct weft_control *control, void *context,
		       struct weft_error *error);
