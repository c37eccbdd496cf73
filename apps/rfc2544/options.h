/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <weft/rfc2544.h>

#define EXIT_USAGE 2

struct options {
	struct weft_rfc2544_config config;
	int eal_argc; /* This many arguments are the EAL's, counting the program's name. */
	const char *json, *html, *load, *reset_command, *flush_command, *close_command;
	bool quick, all_tests;
	double min_rate; /* It is 0 if no minimum was given. */
	enum weft_rfc2544_unit min_rate_unit;
};

/* Exits after --help or --version, or with EXIT_USAGE. `flush` is to run the flush command. */
void options_parse(struct options *options, int argc, char **argv,
		   int (*flush)(void *context, struct weft_error *error));
