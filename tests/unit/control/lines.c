/* SPDX-License-Identifier: BSD-3-Clause */
/* Words and lines come back as they were written, however the bytes arrive. */
#include <arpa/inet.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <rte_common.h>

#include "cli/reader.h"

#define LINES 20000

static void random_word(char word[16], unsigned *seed)
{
	static const char awkward[] = " \t\r\n\"'\\#x0a\xc2\xa0\xef\xbb\xbf";
	const int length = rand_r(seed) % 16;

	for (int i = 0; i < length; i++)
		word[i] = rand_r(seed) % 4 ? awkward[rand_r(seed) % (sizeof(awkward) - 1)]
					   : 1 + rand_r(seed) % 255;
	word[length] = 0;
}

struct source {
	char *text;
	size_t size, at;
	unsigned seed;
};

static ssize_t trickle(struct weft_reader *reader, char *to, size_t size, struct weft_error *error)
{
	struct source *source = reader->context;
	const size_t wanted = 1 + rand_r(&source->seed) % (source->at % 100 ? 7 : 100000);

	size = RTE_MIN(size, wanted);
	size = RTE_MIN(size, source->size - source->at);
	memcpy(to, source->text + source->at, size);
	source->at += size;
	return size;
}

static struct weft_reader *read_from(struct source *source)
{
	struct weft_reader *reader = weft_reader_create(-1, "source", NULL);

	assert_non_null(reader);
	reader->receive = trickle;
	reader->context = source;
	return reader;
}

static void any_word_survives_quoting_and_reading(void **state)
{
	static const char *const ends[] = {"\n", "\r\n", "\r", "# \"\n"};
	struct source source = {0};
	FILE *text = open_memstream(&source.text, &source.size);
	unsigned seed = 1;
	char word[16];

	for (unsigned line = 0; line < LINES; line++) {
		for (unsigned i = 0; i <= line % 3; i++) {
			random_word(word, &seed);
			fprintf(text, "\t%s ", weft_quote(word).s);
		}
		fputs(ends[line % RTE_DIM(ends)], text);
	}
	fclose(text);

	struct weft_reader *reader = read_from(&source);
	seed = 1;
	for (unsigned line = 0; line < LINES; line++) {
		assert_int_equal(weft_reader_next(reader, NULL), 1);
		assert_int_equal(reader->line, line + 1);
		assert_int_equal(reader->args.count, line % 3 + 1);
		for (unsigned i = 0; i < reader->args.count; i++) {
			random_word(word, &seed);
			assert_string_equal(reader->args.words[i], word);
		}
	}
	assert_int_equal(weft_reader_next(reader, NULL), 0);
	weft_reader_close(reader, 0, NULL);
	free(source.text);
}

static void the_longest_line_passes_and_no_longer(void **state)
{
	char text[2 * WEFT_MAX_LINE + 3];
	struct source source = {memset(text, 'x', sizeof(text)), sizeof(text)};
	struct weft_reader *reader = read_from(&source);
	struct weft_error error;

	text[WEFT_MAX_LINE] = text[sizeof(text) - 1] = '\n';
	assert_int_equal(weft_reader_next(reader, &error), 1);
	assert_int_equal(strlen(reader->args.words[0]), WEFT_MAX_LINE);
	assert_int_equal(weft_reader_close(reader, weft_reader_next(reader, &error), &error),
			 -E2BIG);
	assert_string_equal(error.message,
			    "source:2: the line is too long; expected at most 8192 bytes");
}

static void addresses_are_spelt_as_by_the_c_library(void **state)
{
	for (unsigned n = 0; n < 512; n++) {
		const struct weft_prefix prefix = {
			{.family = n < 256 ? WEFT_IP4 : WEFT_IP6, .bytes = {n, n + 1, ~n, n * 7}},
			n % (n < 256 ? 33 : 129)};
		char address[INET6_ADDRSTRLEN], expected[64];

		inet_ntop(n < 256 ? AF_INET : AF_INET6, prefix.ip.bytes, address, sizeof(address));
		snprintf(expected, sizeof(expected), "%s/%u", address, prefix.length);
		assert_string_equal(weft_ip_text(&prefix.ip).s, address);
		assert_string_equal(weft_prefix_text(&prefix).s, expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_word_survives_quoting_and_reading),
		cmocka_unit_test(the_longest_line_passes_and_no_longer),
		cmocka_unit_test(addresses_are_spelt_as_by_the_c_library),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
