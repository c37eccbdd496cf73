/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sorts untagged packets into classes by their source, and counts the bytes of each class.
 *
 *	bpf attach p0 by_source.bpf.o
 *	bpf table add sources 198.18.7.0/24 1
 *	bpf table show class_bytes
 */
#include <weft/bpf_program.h>

enum {
	IP4 = 0x0800,
	IP6 = 0x86dd
};
enum {
	ORDINARY,
	BLOCKED,
	URGENT,
	BACKGROUND,
	CLASSES
};

WEFT_PREFIXES(sources);
WEFT_COUNTERS(class_bytes, CLASSES);

uint32_t by_source(const uint8_t *frame, uint32_t length)
{
	uint64_t class = ORDINARY;

	if (weft_be16(frame + 12) == IP4 && length >= 14 + 20)
		class = weft_lookup4(&sources, frame + 14 + 12);
	else if (weft_be16(frame + 12) == IP6 && length >= 14 + 40)
		class = weft_lookup6(&sources, frame + 14 + 8);

	/* The mask shows the verifier that the index is in bounds. */
	weft_count(&class_bytes[class & (CLASSES - 1)], length);
	if (class == BLOCKED)
		return WEFT_BPF_DROP;
	if (class == URGENT)
		return WEFT_BPF_PASS | WEFT_BPF_URGENT;
	return class == BACKGROUND ? WEFT_BPF_PASS | WEFT_BPF_BACKGROUND : WEFT_BPF_PASS;
}
