/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of the models that running a PMD on this machine cannot be relied on to check. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include <cmocka.h>

#include "decode.h"
#include "dma.h"
#include "nic.h"

static void moves_are_decoded(void **state)
{
	static const struct {
		uint8_t code[15];
		struct move move;
	} cases[] = {
		{{0x8b, 0x07}, {LOAD, 2, 4, 0}}, /* mov (%rdi),%eax */
		{{0x4d, 0x8b, 0x64, 0x24, 0x08}, {LOAD, 5, 8, 12}}, /* mov 8(%r12),%r12 */
		{{0x89, 0x14, 0x8d, 0, 1, 0, 0}, {STORE, 7, 4, 2}}, /* mov %edx,256(,%rcx,4) */
		{{0x41, 0x89, 0x75, 0x00}, {STORE, 4, 4, 6}}, /* mov %esi,0(%r13) */
		/* movl $-2,0x800(%rax) */
		{{0xc7, 0x80, 0, 8, 0, 0, 0xfe, 0xff, 0xff, 0xff}, {STORE_CONSTANT, 10, 4, 0, -2}},
		/* movdiri %eax,(%rdx), as rte_write32_wc() spells it */
		{{0x40, 0x0f, 0x38, 0xf9, 0x02}, {STORE, 5, 4, 0}},
		{{0x0f, 0x38, 0xf9, 0x4b, 0x18}, {STORE, 5, 4, 1}}, /* movdiri %ecx,24(%rbx) */
		{{0x44, 0x0f, 0x29, 0x08}, {STORE_XMM, 4, 16, 9}}, /* movaps %xmm9,(%rax) */
		{{0x66, 0x41, 0x0f, 0x7f, 0x00}, {STORE_XMM, 5, 16, 0}}, /* movdqa %xmm0,(%r8) */
	};
	struct move move;

	for (unsigned i = 0; i < LENGTH(cases); i++) {
		assert_true(decode_move(cases[i].code, &move));
		assert_memory_equal(&move, &cases[i].move, sizeof(move));
	}
	assert_false(decode_move((uint8_t[15]){0x66, 0x89, 0x07}, &move)); /* mov %ax,(%rdi) */
	assert_false(decode_move((uint8_t[15]){0x09, 0x07}, &move)); /* or %eax,(%rdi) */
}

/* The key, and the first IPv4 and IPv6 flows, of the RSS verification suite. */
static void hashes_are_toeplitz(void **state)
{
	static const uint8_t key[40] = {
		0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
		0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
		0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
	};
	const struct frame ip4 = {
		.network = IP4,
		.headers = {{66, 9, 149, 187}, {161, 142, 100, 80}, {0x0a, 0xea}, {0x06, 0xe6}},
	};
	const struct frame ip6 = {
		.network = IP6,
		.headers = {{0x3f, 0xfe, 0x25, 0x01, 0x02, 0x00, 0x1f, 0xff, [15] = 7},
			    {0x3f, 0xfe, 0x25, 0x01, 0x02, 0x00, 0x00, 0x03, [15] = 1},
			    {0x0a, 0xea},
			    {0x06, 0xe6}},
	};

	assert_int_equal(frame_hash(&ip4, FIELD_ADDRESSES, key), 0x323e8fc2);
	assert_int_equal(frame_hash(&ip4, FIELD_ADDRESSES | FIELD_PORTS, key), 0x51ccc178);
	assert_int_equal(frame_hash(&ip6, FIELD_ADDRESSES, key), 0x2cc18cd5);
	assert_int_equal(frame_hash(&ip6, FIELD_ADDRESSES | FIELD_PORTS, key), 0x40207d3d);
}

enum {
	MAPPED_AT = 0x10000
};

/* Writes registers, in a process of its own, with `command` mapped for DMA. */
static void assert_dies(const struct model *model, uint32_t command, const uint32_t writes[][2],
			const char *expected)
{
	char message[256] = "";
	int ends[2], status;

	assert_int_equal(pipe(ends), 0);
	if (fork() == 0) {
		uint32_t memory[1024] = {command};
		struct nic *nic = calloc(1, model->size);

		if (!nic || !(nic->registers = calloc(1, model->bar_size)))
			_exit(1);
		nic->model = model;
		dup2(ends[1], STDERR_FILENO);
		dma_map(MAPPED_AT, (uintptr_t)memory, sizeof(memory));
		for (; writes[0][0]; writes++)
			nic_write(nic, writes[0][0], writes[0][1]);
		_exit(0);
	}
	close(ends[1]);
	wait(&status);
	assert_int_equal(WEXITSTATUS(status), EX_SOFTWARE);
	assert_true(read(ends[0], message, sizeof(message) - 1) > 0);
	assert_non_null(strstr(message, expected));
	close(ends[0]);
}

static void what_a_model_does_not_know_is_fatal(void **state)
{
	static const uint32_t flow_director[][2] = {{0xee00, 1}, {0}};
	static const uint32_t admin_command[][2] = {
		{0x80000, MAPPED_AT}, {0x80200, 1u << 31 | 32}, {0x80400, 1}, {0}};
	static const uint32_t mcdi_command[][2] = {{0x204, MAPPED_AT}, {0}};
	static const uint32_t past_the_mapping[][2] = {{0x204, MAPPED_AT + 4000}, {0}};

	assert_dies(&ixgbe_model, 0, flow_director, "0xee00 is not modelled");
	assert_dies(&i40e_model, 0x0701 << 16, admin_command, "unknown admin command 0x0701");
	assert_dies(&sfc_model, 0x39, mcdi_command, "unknown MCDI command 0x39");
	assert_dies(&sfc_model, 0, past_the_mapping, "DMA at 0x11000, which is not mapped");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moves_are_decoded),
		cmocka_unit_test(hashes_are_toeplitz),
		cmocka_unit_test(what_a_model_does_not_know_is_fatal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
