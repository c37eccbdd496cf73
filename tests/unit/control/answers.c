/* SPDX-License-Identifier: BSD-3-Clause */
/* Answers as text, and names that try to be more than text. No EAL is needed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "cli/control.h"

#define AWKWARD "a\"];\n\\N&\x1b\xff"

static weft_lanes pass(struct weft_batch *batch, weft_lanes lanes, void *context)
{
	return lanes;
}

static int set_up(void **state)
{
	const struct weft_stage stage = {.name = AWKWARD, .batch = pass};
	struct weft_control *control;
	struct weft *weft;

	assert_int_equal(weft_create(NULL, &weft, NULL), 0);
	assert_int_equal(weft_control_create(weft, NULL, &control, NULL), 0);
	for (const char *const *name = (const char *[]){"p0", "p1", NULL}; *name; name++) {
		const char *const words[] = {"port", "add", *name, (*name) + 1, NULL};

		assert_int_equal(
			weft_control_run(control, &(struct weft_request){.words = words}, NULL), 0);
		assert_int_equal(weft_stage_attach(weft, WEFT_HOOK_FORWARD, *name, &stage, NULL),
				 0);
	}
	assert_true(weft_drop_reason(weft, AWKWARD, AWKWARD, NULL) >= 0);
	*state = control;
	return 0;
}

static int tear_down(void **state)
{
	struct weft *weft = ((struct weft_control *)*state)->weft;

	weft_control_destroy(*state);
	weft_destroy(weft);
	return 0;
}

static void assert_once(struct weft_control *control, const char *line, bool json, const char *part)
{
	char *text;
	size_t size;
	const struct weft_request request = {line, .json = json,
					     .output = open_memstream(&text, &size)};

	assert_int_equal(weft_control_run(control, &request, NULL), 0);
	fclose(request.output);

	const char *found = strstr(text, part);
	if (!found || strstr(found + 1, part))
		fail_msg("expected %s once in:\n%s", part, text);
	free(text);
}

static void names_stay_text(void **state)
{
	assert_once(*state, "stage show", false, "\na\"];\\x0a\\N&\\x1b? ");
	assert_once(*state, "stage show", true, "\"name\": \"a\\\"];\\n\\\\N&\\u001B?\"");
	assert_once(*state, "stats show", true, "\"a\\\"];\\n\\\\N&\\u001B?\": 0");
	assert_once(*state, "pipeline show dot", false, "[label=\"a&#34;];\\n\\\\N&#38;??\", ");
	assert_once(*state, "metrics dump", false,
		    "\nweft_stage_calls_total{stage=\"a\\\"];\\n\\\\N&??\",");
	assert_once(*state, "metrics dump", false, "{reason=\"a\\\"];\\n\\\\N&??\"} 0\n");
}

static void assert_text(const char *json, enum weft_style style, const char *expected)
{
	json_t *value = json_loads(json, 0, NULL);
	char *text;
	size_t size;
	FILE *output = open_memstream(&text, &size);

	weft_write_text(output, value, style, &(struct weft_text_table){0});
	fclose(output);
	assert_string_equal(text, expected);
	json_decref(value);
	free(text);
}

static void text_follows_from_json(void **state)
{
	const char *named = "{\"ports\": {\"p0\": {\"rx\": 1}, \"p1\": {\"rx\": 200}}}";
	const char *flat =
		"[{\"name\": \"p0\", \"n\": 1000, \"up\": true}, {\"name\": \"longer\", \"n\": 2}]";
	const char *nested =
		"[{\"name\": \"r\", \"up\": false, \"hops\": [{\"via\": 1.5}, {\"via\": 2}]}]";

	assert_text(flat, WEFT_AS_TABLE, "name       n  up\np0      1000  yes\nlonger     2  -\n");
	assert_text(flat, WEFT_AS_LINES, "p0 n 1000 up\nlonger n 2\n");
	assert_text(flat, WEFT_AS_BLOCKS, "p0\n  n   1000\n  up  yes\nlonger\n  n  2\n");
	assert_text(named, WEFT_AS_TABLE, "ports\n  name   rx\n  p0      1\n  p1    200\n");
	assert_text(nested, WEFT_AS_LINES, "r hop via 1.50 hop via 2\n");
	assert_text(nested, WEFT_AS_TABLE, "r\n  up  no\n  hops\n     via\n    1.50\n       2\n");
}

static void assert_refused(struct weft_control *control, struct weft_request request,
			   const char *message)
{
	struct weft_error error;

	assert_true(weft_control_run(control, &request, &error) < 0);
	assert_string_equal(error.message, message);
}

static void a_failure_before_the_first_line_names_none(void **state)
{
	const char *unread = "/: cannot read: Is a directory";
	struct weft_control *control = *state;

	assert_refused(control, (struct weft_request){.file = "/"}, unread);
	assert_refused(control, (struct weft_request){"route load /"}, unread);
	assert_refused(control, (struct weft_request){"filter load p0 /"}, unread);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(names_stay_text, set_up, tear_down),
		cmocka_unit_test(text_follows_from_json),
		cmocka_unit_test_setup_teardown(a_failure_before_the_first_line_names_none, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
