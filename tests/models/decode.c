/* SPDX-License-Identifier: BSD-3-Clause */
#include "decode.h"

#include "bytes.h"

enum {
	OPERAND_SIZE_PREFIX = 0x66,
	REX = 0x40,
	REX_W = 0x08,
	REX_R = 0x04,
};

static const struct form {
	bool prefixed; /* by OPERAND_SIZE_PREFIX */
	uint8_t opcode[3];
	unsigned opcode_length;
	int kind;
} forms[] = {
	{false, {0x8b}, 1, LOAD}, /* mov */
	{false, {0x89}, 1, STORE}, /* mov */
	{false, {0xc7}, 1, STORE_CONSTANT}, /* mov */
	{false, {0x0f, 0x38, 0xf9}, 3, STORE}, /* movdiri: Intel doorbells, where the CPU has it */
	{false, {0x0f, 0x29}, 2, STORE_XMM}, /* movaps: EF10's TX doorbell */
	{true, {0x0f, 0x7f}, 2, STORE_XMM}, /* movdqa */
};

/* Of the ModRM byte, with the SIB byte and the displacement that it calls for. */
static unsigned operand_length(const uint8_t *modrm)
{
	const unsigned mode = modrm[0] >> 6;
	const bool has_sib = (modrm[0] & 7) == 4;
	const bool has_no_base = mode == 0 && (modrm[has_sib] & 7) == 5;

	return 1 + has_sib + (mode == 1) + 4 * (mode == 2 || has_no_base);
}

bool decode_move(const uint8_t *code, struct move *move)
{
	const bool prefixed = code[0] == OPERAND_SIZE_PREFIX;
	const uint8_t rex = (code[prefixed] & 0xf0) == REX ? code[prefixed] : 0;
	const uint8_t *opcode = code + prefixed + (rex != 0);

	for (const struct form *form = forms; form < forms + LENGTH(forms); form++) {
		if (form->prefixed != prefixed ||
		    memcmp(opcode, form->opcode, form->opcode_length) != 0)
			continue;

		const uint8_t *modrm = opcode + form->opcode_length;
		const uint8_t *end = modrm + operand_length(modrm);

		*move = (struct move){
			.kind = form->kind,
			.length = end - code,
			.size = rex & REX_W ? 8 : 4,
			.reg = bits(*modrm, 3, 3) + (rex & REX_R ? 8 : 0),
		};
		if (form->kind == STORE_XMM)
			move->size = 16;
		if (form->kind == STORE_CONSTANT) {
			move->constant = (int32_t)get_le(end, 4);
			move->length += 4;
		}
		return true;
	}
	return false;
}
