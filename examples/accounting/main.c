/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A router with a module of its own, which counts the forwarded bytes of named kinds of traffic:
 *
 *	accounting [EAL options] -- FILE-OF-COMMANDS
 *	weftctl account add web proto tcp dport 443
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include <weft/weft.h>

#define MAX_ACCOUNTS 256

/* Workers read the table, so it never changes. A command publishes a changed copy instead. */
struct table {
	struct weft_matcher *matcher;
	unsigned count;
	struct account {
		char name[WEFT_NAME_SIZE];
		struct weft_match match;
		struct weft_counter *bytes;
	} accounts[MAX_ACCOUNTS];
};

struct accounting {
	struct table *table;
};

static weft_lanes count_bytes(struct weft_batch *batch, weft_lanes lanes, void *state)
{
	const struct accounting *accounting = state;
	const struct table *table = __atomic_load_n(&accounting->table, __ATOMIC_ACQUIRE);
	uint32_t first[WEFT_LANES];
	const weft_lanes matched = weft_matcher_run(table->matcher, batch, lanes, first);

	weft_for_each_lane(lane, matched)
		weft_counter_add(batch, table->accounts[first[lane]].bytes, batch->length[lane]);
	weft_for_each_lane(lane, weft_trace_lanes(batch, matched))
		weft_trace_note(batch, lane, "charged to %s", table->accounts[first[lane]].name);
	return lanes;
}

static void free_table(void *table)
{
	weft_matcher_destroy(((struct table *)table)->matcher);
	free(table);
}

static int publish(struct weft *weft, struct accounting *accounting, const struct table *draft,
		   struct weft_error *error)
{
	struct table *table = malloc(sizeof(*table));
	struct weft_match rules[MAX_ACCOUNTS] = {0};

	if (!table)
		err(1, "cannot copy the table");
	*table = *draft;
	for (unsigned n = 0; n < table->count; n++)
		rules[n] = table->accounts[n].match;
	table->matcher = weft_matcher_create(rules, table->count, error);
	if (!table->matcher) {
		free(table);
		return error->code;
	}
	weft_defer(weft, free_table,
		   __atomic_exchange_n(&accounting->table, table, __ATOMIC_RELEASE));
	return 0;
}

static struct account *find(struct table *table, const char *name)
{
	for (unsigned n = 0; n < table->count; n++)
		if (strcmp(table->accounts[n].name, name) == 0)
			return &table->accounts[n];
	return NULL;
}

static int add(struct weft_call *call, struct weft_args *args)
{
	struct accounting *accounting = call->state;
	struct table draft = *accounting->table;
	const char *name = weft_arg_word(args, "a name for the account");
	struct account account = {.match = weft_arg_match(args)};

	if (strlen(name) >= sizeof(account.name) || find(&draft, name))
		weft_args_fail(args, "expected a new name of under %d bytes", WEFT_NAME_SIZE);
	if (draft.count == MAX_ACCOUNTS)
		weft_args_fail(args, "the limit of %d accounts is reached", MAX_ACCOUNTS);
	if (weft_args_end(args) || weft_counter_create(call->weft, &account.bytes, call->error))
		return call->error->code;
	snprintf(account.name, sizeof(account.name), "%s", name);
	draft.accounts[draft.count++] = account;

	const int status = publish(call->weft, accounting, &draft, call->error);
	if (status)
		weft_counter_destroy(call->weft, account.bytes);
	return status;
}

static int del(struct weft_call *call, struct weft_args *args)
{
	struct accounting *accounting = call->state;
	struct table draft = *accounting->table;
	struct account *account = find(&draft, weft_arg_word(args, "an account's name"));

	if (!account)
		return weft_args_fail(args, "there is no such account; see `account show`");

	struct weft_counter *bytes = account->bytes;
	draft.count--;
	memmove(account, account + 1, (&draft.accounts[draft.count] - account) * sizeof(*account));
	if (weft_args_end(args) || publish(call->weft, accounting, &draft, call->error))
		return call->error->code;
	weft_counter_destroy(call->weft, bytes);
	return 0;
}

static int show(struct weft_call *call, struct weft_args *args)
{
	const struct table *table = ((struct accounting *)call->state)->table;
	int status = weft_args_end(args);

	for (unsigned n = 0; n < table->count && !status; n++) {
		const struct account *account = &table->accounts[n];
		const json_int_t bytes = weft_counter_sum(call->weft, account->bytes);

		status = weft_reply_item(call,
					 json_pack("{so sI}", "name", weft_json_text(account->name),
						   "bytes", bytes));
	}
	return status;
}

static int config(struct weft_call *call)
{
	const struct table *table = ((struct accounting *)call->state)->table;
	int status = 0;

	for (unsigned n = 0; n < table->count && !status; n++)
		status = weft_reply_line(call, "account add %s %s",
					 weft_quote(table->accounts[n].name).s,
					 weft_match_text(&table->accounts[n].match).s);
	return status;
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	const struct weft_stage stage = {"accounting", count_bytes, .context = state};
	static const struct table empty;

	if (publish(weft, state, &empty, error))
		return error->code;
	return weft_stage_attach(weft, WEFT_HOOK_FORWARD, NULL, &stage, error);
}

static void destroy(struct weft *weft, void *state)
{
	free_table(((struct accounting *)state)->table);
}

static const struct weft_command commands[] = {
	{"add", "NAME MATCH", "Counts the packets that match, unless an earlier account does.",
	 add},
	{"del", "NAME", "Removes an account.", del},
	{"show", "", "Lists the accounts, with their bytes.", show, .concurrent = true},
	{0},
};
static const struct weft_noun noun = {"account", "bytes by kind of traffic", commands, config};

static const struct weft_metric metrics[] = {
	{"bytes", "account_bytes_total", "Bytes forwarded, by account."},
	{0},
};
static const struct weft_metric_table metric_tables[] = {
	{"account show", .labels = {{"account", "name"}}, .metrics = metrics},
	{0},
};

static const struct weft_module module = {
	.name = "accounting",
	.state_size = sizeof(struct accounting),
	.create = create,
	.destroy = destroy,
	.nouns = (const struct weft_noun *const[]){&noun, NULL},
	.metrics = metric_tables,
};

int main(int argc, char **argv)
{
	const struct weft_request configuration = {.file = argv[argc - 1]};
	struct weft_control *control;
	struct weft_error error;
	struct weft *weft;

	if (argc < 2)
		errx(2, "expected: [EAL options] -- FILE");
	if (weft_create(NULL, &weft, &error) || weft_module_add(weft, &module, &error) ||
	    weft_control_create(weft, NULL, &control, &error) ||
	    weft_control_run(control, &configuration, &error) ||
	    weft_eal_init(argc - 1, argv, false, &error) || weft_start(weft, &error) ||
	    weft_control_start(control, &error) || weft_control_listen(control, NULL, &error))
		errx(1, "%s", error.message);
	fputs("ready\n", stderr);
	weft_run(weft); /* until a signal ends the process */
}
