/* SPDX-License-Identifier: BSD-3-Clause */
/* These functions read a NAT rule from a command's words, and write it back. */
#pragma once

#include "nat/nat.h"

extern const char *const weft_nat_kind_names[];

/* Takes and checks all the words of a rule. Unless it must be `complete`, they may end at the
 * match. */
int weft_nat_parse(const struct weft_nat *nat, struct weft_args *args, bool complete,
		   struct weft_nat_spec *spec, struct weft_error *error);

/* Returns what follows "to". For masquerading it is the present address, or "". */
struct weft_endpoint_text weft_nat_target_text(const struct weft_nat_rule *rule);

struct weft_nat_options_text {
	char s[160];
};

/* Returns the words after the match, each with a space before it. */
struct weft_nat_options_text weft_nat_options_text(const struct weft_nat_rule *rule);

/* Names the rule in the trace of a lane, if it is being traced. Workers call it. */
void weft_nat_note_rule(const struct weft_nat *nat, const struct weft_nat_rule *rule,
			struct weft_batch *batch, unsigned lane);
