/* SPDX-License-Identifier: BSD-3-Clause */
/* Housekeeping and scrapes go on during a bulk command, and other commands wait for it. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <jansson.h>

#include "rig.h"

enum {
	PATIENCE_MS = 20000,
	A_WHILE_MS = 60, /* enough for several turns of housekeeping */
	ROWS = 100000,
};

#define wait_until(condition)                                   \
	for (unsigned ms = 0; !(condition); ms++, usleep(1000)) \
	assert_true(ms < PATIENCE_MS)

static atomic_uint turns; /* of housekeeping */
static atomic_bool working, may_end;
static atomic_int work_status;
static size_t most_allocated;

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	turns++;
}

static int work(struct weft_call *call, struct weft_args *args)
{
	int status = 0;

	working = true;
	for (unsigned ms = 0; ms < 2 * PATIENCE_MS && !may_end && !status; ms++, usleep(1000))
		status = weft_yield(call->weft, call->error);
	working = false;
	work_status = status;
	return status;
}

/* Returns whether housekeeping stood still. */
static int yield_for_a_while(const struct weft_neighbor *neighbor, void *weft)
{
	const unsigned before = turns;

	for (unsigned ms = 0; ms < A_WHILE_MS; ms++, usleep(1000))
		weft_yield(weft, NULL);
	return turns == before ? 1 : -1;
}

static int work_in_a_walk(struct weft_call *call, struct weft_args *args)
{
	work_status = weft_neighbor_walk(call->weft, yield_for_a_while, call->weft);
	return 0;
}

static int list_rows(struct weft_call *call, struct weft_args *args)
{
	int status = 0;

	for (unsigned n = 0; n < ROWS && !status; n++)
		status = weft_reply_item(call, json_pack("{si ss}", "number", n, "text", "row"));
	most_allocated = mallinfo2().uordblks;
	return status;
}

static const struct weft_command commands[] = {
	{"work", "", "", work, .bulk = true},
	{"walk", "", "", work_in_a_walk, .bulk = true},
	{"show", "", "", list_rows, .bulk = true},
	{0},
};
static const struct weft_noun noun = {"test", "", commands};
static const struct weft_module module = {"test", .periodic = periodic,
					  .nouns = (const struct weft_noun *const[]){&noun, NULL}};

/* A command on a thread of its own. */
struct job {
	struct weft_control *control;
	const char *line;
	const char *socket; /* optional */
	pthread_t thread;
	atomic_bool done;
	int status;
};

static void *run_job(void *context)
{
	struct job *job = context;
	const struct weft_request request = {job->line};

	job->status = job->socket ? weft_control_send(job->socket, &request, NULL)
				  : weft_control_run(job->control, &request, NULL);
	job->done = true;
	return NULL;
}

static void begin(struct job *job)
{
	assert_int_equal(pthread_create(&job->thread, NULL, run_job, job), 0);
}

static int finish(struct job *job)
{
	wait_until(job->done);
	pthread_join(job->thread, NULL);
	return job->status;
}

static int set_up(void **state)
{
	may_end = false;
	*state = rig_open((struct rig_options){.module = &module});
	return 0;
}

static int tear_down(void **state)
{
	rig_close(*state);
	return 0;
}

static void only_commands_wait_for_a_bulk_command(void **state)
{
	struct rig *rig = *state;
	struct job bulk = {rig->control, "test work"}, scrape = {rig->control, "metrics dump"};
	struct job change = {rig->control, "route add blackhole 198.19.0.0/24"};

	begin(&bulk);
	wait_until(working);
	begin(&change);
	begin(&scrape);
	assert_int_equal(finish(&scrape), 0);

	const unsigned before = turns;
	wait_until(turns > before + 3);
	assert_false(change.done);
	assert_true(working);
	may_end = true;
	assert_int_equal(finish(&bulk), 0);
	assert_int_equal(finish(&change), 0);
}

static void nothing_runs_inside_weft_lock_or_a_plain_walk(void **state)
{
	struct rig *rig = *state;

	rig_run(rig, "test walk");
	assert_int_equal(work_status, 1);
	weft_lock(rig->weft);

	const unsigned before = turns;
	assert_int_equal(yield_for_a_while(NULL, rig->weft), 1);
	free(rig_ask(rig, "test show"));
	assert_int_equal(turns, before);
	weft_unlock(rig->weft);
}

static int unread_bytes(int pipe)
{
	int count = -1;

	ioctl(pipe, FIONREAD, &count);
	return count;
}

/* The load is stuck in a pipe for as long as the test likes. */
static void learn_a_neighbor_during(struct rig *rig, const char *command, const char *first_line)
{
	char line[64];
	struct job load = {rig->control, line};
	int ends[2];

	rig_run(rig, "neighbor timers retransmit 1000000");
	assert_int_equal(pipe(ends), 0);
	snprintf(line, sizeof(line), "%s /dev/fd/%d", command, ends[0]);
	begin(&load);
	dprintf(ends[1], "%s\n", first_line);
	wait_until(unread_bytes(ends[0]) == 0);

	rig_feed(rig, packet(.to = "198.18.1.77"), NULL);
	rig_until(rig, rig->sent_count > 0);
	assert_int_equal(get16(rig->sent[0].bytes + 12), 0x0806);
	rig_feed(rig, arp_from(&(struct frame){0}, 1, 2, "198.18.1.77", "198.18.1.1"), NULL);
	rig_until(rig, rig->sent_count > 0 && is_ip4(&rig->sent[rig->sent_count - 1]));
	assert_false(load.done);

	dprintf(ends[1], "nonsense\n");
	close(ends[1]);
	assert_int_equal(finish(&load), -EINVAL);
	close(ends[0]);
	rig_answer(rig, packet(.to = "198.18.1.77"));
	assert_int_equal(rig->sent[0].port, 1);
}

static void a_neighbor_is_learnt_during_route_load(void **state)
{
	learn_a_neighbor_during(*state, "route load", "blackhole 198.18.1.64/26");
}

static void a_neighbor_is_learnt_during_filter_load(void **state)
{
	learn_a_neighbor_during(*state, "filter load p0", "drop dst 198.18.1.77");
}

static void scrapes_go_on_while_a_filter_is_freed(void **state)
{
	struct rig *rig = *state;
	struct job deletion = {rig->control, "vlan del ruled"};
	FILE *rules = tmpfile();

	for (unsigned n = 0; n < 65536; n++)
		fprintf(rules, "drop src 100.64.%u.%u\n", n >> 8, n & 255);
	assert_int_equal(fflush(rules), 0);
	rig_run(rig, "vlan add ruled dev p1 id 9");
	rig_run(rig, "filter load ruled /dev/fd/%d", fileno(rules));
	fclose(rules);
	begin(&deletion);
	for (bool ended = false; !ended;) {
		ended = deletion.done;

		char *metrics = rig_ask(rig, "metrics dump");

		assert_false(ended && strstr(metrics, "ruled"));
		free(metrics);
	}
	assert_int_equal(finish(&deletion), 0);
}

static void shutting_down_cancels_a_bulk_command(void **state)
{
	char folder[] = "/tmp/weft-XXXXXX", path[64];
	struct job bulk = {.line = "test work", .socket = path};
	struct weft_control *control;

	assert_non_null(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/socket", folder);
	assert_ok(weft_control_create(((struct rig *)*state)->weft, NULL, &control, &error));
	assert_ok(weft_control_listen(control, path, &error));
	begin(&bulk);
	wait_until(working);
	weft_control_destroy(control);
	assert_int_equal(work_status, -ECANCELED);
	assert_true(finish(&bulk) < 0);
	assert_int_equal(rmdir(folder), 0);
}

static void an_interruptible_request_without_a_command_returns(void **state)
{
	char folder[] = "/tmp/weft-XXXXXX", path[64];
	struct weft_control *control;
	int never[2];

	assert_int_equal(pipe(never), 0);
	assert_non_null(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/socket", folder);
	assert_ok(weft_control_create(((struct rig *)*state)->weft, NULL, &control, &error));
	assert_ok(weft_control_listen(control, path, &error));
	for (const char *const *line = (const char *[]){"", " \t", "# note", NULL}; *line; line++) {
		const struct weft_request request = {*line, .interrupt = &never[0]};

		assert_ok(weft_control_send(path, &request, &error));
	}
	weft_control_destroy(control);
	assert_int_equal(rmdir(folder), 0);
	close(never[0]);
	close(never[1]);
}

struct client {
	struct weft_control *control;
	FILE *received;
	bool asked;
};

/* A client that reads nothing until another command has run. */
static ssize_t read_slowly(void *cookie, const char *bytes, size_t size)
{
	struct client *client = cookie;
	struct job other = {client->control, "address show"};

	if (!client->asked) {
		client->asked = true;
		begin(&other);
		assert_int_equal(finish(&other), 0);
	}
	return fwrite(bytes, 1, size, client->received);
}

static FILE *list_slowly(struct rig *rig, bool json)
{
	struct client client = {rig->control, tmpfile()};
	FILE *output = fopencookie(&client, "w", (cookie_io_functions_t){.write = read_slowly});
	const struct weft_request request = {"test show", .json = json, .output = output};
	const size_t allocated = mallinfo2().uordblks;

	assert_ok(weft_control_run(rig->control, &request, &error));
	fclose(output);
	assert_true(most_allocated < allocated + (4 << 20)); /* all rows together take 50 MB */
	assert_int_equal(fseek(client.received, 0, SEEK_SET), 0);
	return client.received;
}

static void a_long_answer_is_whole_and_takes_little_memory(void **state)
{
	FILE *text = list_slowly(*state, false), *json = list_slowly(*state, true);
	json_t *rows = json_loadf(json, 0, NULL);
	char line[64], expected[64];

	assert_string_equal(fgets(line, sizeof(line), text), "number  text\n");
	assert_int_equal(json_array_size(rows), ROWS);
	for (unsigned n = 0; n < ROWS; n++) {
		snprintf(expected, sizeof(expected), "%6u  row\n", n);
		assert_string_equal(fgets(line, sizeof(line), text), expected);
		assert_int_equal(
			json_integer_value(json_object_get(json_array_get(rows, n), "number")), n);
	}
	assert_null(fgets(line, sizeof(line), text));
	json_decref(rows);
	fclose(text);
	fclose(json);
}

#define with_rig(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_rig(only_commands_wait_for_a_bulk_command),
		with_rig(nothing_runs_inside_weft_lock_or_a_plain_walk),
		with_rig(a_neighbor_is_learnt_during_route_load),
		with_rig(a_neighbor_is_learnt_during_filter_load),
		with_rig(scrapes_go_on_while_a_filter_is_freed),
		with_rig(shutting_down_cancels_a_bulk_command),
		with_rig(an_interruptible_request_without_a_command_returns),
		with_rig(a_long_answer_is_whole_and_takes_little_memory),
	};

	return cmocka_run_group_tests(tests, rig_eal, rig_eal_end);
}
