/* SPDX-License-Identifier: BSD-3-Clause */
/* An input is frames for one LACP machine. Each follows its length and the time since the last. */
#include <string.h>

#include "base/addr.h"
#include "bond/lacp.h"
#include "fuzz.h"

static void take(struct weft_lacp *lacp, uint8_t *frame, size_t length, uint64_t now_ms)
{
	const enum weft_slow_frame kind = weft_slow_classify(frame, length);

	if (kind == WEFT_SLOW_MARKER) {
		weft_marker_answer(frame, &lacp->actor.system);
		demand(weft_slow_classify(frame, length) != WEFT_SLOW_MARKER,
		       "a marker's response would be answered in turn");
	} else if (kind == WEFT_SLOW_LACP) {
		const struct weft_lacpdu pdu = weft_lacpdu_read(frame);

		weft_lacp_receive(lacp, &pdu, now_ms);
		weft_lacp_select(lacp, true);
		demand(!(lacp->actor.state & WEFT_LACP_DISTRIBUTING) ||
			       ((pdu.actor.state & WEFT_LACP_IN_SYNC) &&
				(pdu.actor.state & WEFT_LACP_COLLECTING) &&
				(weft_mac_equal(&pdu.partner.system, &lacp->actor.system) ||
				 !(pdu.actor.state & WEFT_LACP_AGGREGATABLE))),
		       "it distributes to a partner that has not agreed");
	}
}

void fuzz(const uint8_t *data, size_t size)
{
	struct weft_lacp lacp = {0};
	uint64_t now_ms = 1000000;

	weft_lacp_configure(
		&lacp, &(struct weft_lacp_end){.system = {{2}}, .state = WEFT_LACP_AGGREGATABLE});
	weft_lacp_enable(&lacp, true, now_ms);
	for (size_t at = 0; at + 2 < size; at += 2 + data[at]) {
		const size_t length = data[at] < size - at - 2 ? data[at] : size - at - 2;
		uint8_t *frame = malloc(length ?: 1), answer[WEFT_LACP_FRAME_SIZE];

		demand(frame, "there is no memory");
		memcpy(frame, data + at + 2, length);
		now_ms += (uint64_t)data[at + 1] * data[at + 1] * 2;
		if (weft_lacp_has_timed_out(&lacp, now_ms))
			weft_lacp_expire(&lacp, now_ms);
		take(&lacp, frame, length, now_ms);
		free(frame);
		weft_lacpdu_write(answer, &lacp.actor.system,
				  &(struct weft_lacpdu){lacp.actor, lacp.partner});
		demand(weft_slow_classify(answer, sizeof(answer)) == WEFT_SLOW_LACP,
		       "its own frame is malformed");
	}
}
