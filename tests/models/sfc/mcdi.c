/* SPDX-License-Identifier: BSD-3-Clause */
/* The firmware's command channel. A reply replaces its request, in the driver's buffer. */
#include <errno.h>

#include "dma.h"
#include "sfc.h"

enum {
	EXTENDED_HEADER =
		0x7f, /* as the command: the real one and the length are in a second word */
	HEADER_ERROR = 1 << 22,
	HEADER_RESPONSE = 1 << 23,

	CAN_HASH_UDP_PORTS = 1 << 13,
	CAN_DISABLE_SCATTER = 1 << 28,
	HAS_RX_PREFIX = 1 << 23,
	CAN_BATCH_RX_EVENTS = 1 << 25,
	CAN_CHAIN_MULTICAST = 1 << 26,
	HAS_INIT_EVQ_V2 = 1 << 7,
};

static int get_mac_addresses(struct mcdi *mcdi)
{
	memcpy(mcdi->out, mcdi->sfc->nic.mac, MAC_SIZE);
	put_le(mcdi->out + 8, 4, 1); /* how many */
	return 16;
}

static int alloc_vis(struct mcdi *mcdi)
{
	const unsigned most = get_le(mcdi->in + 4, 4);

	put_le(mcdi->out, 4, most < SFC_QUEUES ? most : SFC_QUEUES);
	return 12;
}

/* A command has a function, or else a fixed reply. */
static const struct command {
	unsigned code;
	int (*run)(struct mcdi *mcdi);
	int length; /* or minus an errno */
	uint32_t words[6];
} commands[] = {
	{0x05, .length = 8}, /* GET_BOOT_STATUS */
	{0x06, .length = 140, {1}}, /* GET_ASSERTS: none failed */
	{0x07}, /* LOG_CTRL */
	{0x08, .length = 32}, /* GET_VERSION */
	{0x18, .length = 136}, /* GET_BOARD_CFG */
	{0x1c, .length = 8, {0, 7}}, /* DRV_ATTACH: primary, trusted, controls the link */
	{0x20}, /* ENTITY_RESET */
	{0x24, .length = 72, {0, 0, PHY_10G_WITH_PAUSE}}, /* GET_PHY_CFG */
	{0x28, .length = 64}, /* GET_LOOPBACK_MODES */
	{0x29, sfc_get_link},
	{0x2a}, /* SET_LINK */
	{0x2b}, /* SET_ID_LED */
	{0x2c, sfc_set_mac},
	{0x2e, sfc_mac_stats},
	{0x3d}, /* REBOOT */
	{0x43, .length = 4, {1}}, /* GET_PHY_STATE: well */
	{0x4a, .length = -ENOSYS}, /* WORKAROUND */
	{0x55, get_mac_addresses},
	{0x59, .length = -ENOSYS}, /* GET_WORKAROUNDS */
	{0x5a, .length = 4, {0x7ff}}, /* PRIVILEGE_MASK */
	{0x5d, .length = -ENOSYS}, /* VADAPTOR_SET_MAC */
	{0x80, sfc_init_evq},
	{0x81, sfc_init_rxq},
	{0x82, sfc_init_txq},
	{0x83, sfc_fini_evq},
	{0x84, sfc_fini_rxq},
	{0x85, sfc_fini_txq},
	{0x8a, sfc_filter_op},
	{0x8b, alloc_vis},
	{0x8c}, /* FREE_VIS */
	{0x98}, /* VADAPTOR_ALLOC */
	{0x99}, /* VADAPTOR_FREE */
	{0x9e, sfc_rss_alloc},
	{0x9f, sfc_rss_free},
	{0xa0, sfc_rss_set_key},
	{0xa2, sfc_rss_set_table},
	{0xac, .length = 8, {800, 800}}, /* GET_CLOCK */
	{0xb6, .length = 1, {1}}, /* GET_PF_COUNT */
	{0xb8, .length = 4}, /* GET_PORT_ASSIGNMENT */
	{0xbe,
	 .length = 76, /* GET_CAPABILITIES */
	 {CAN_HASH_UDP_PORTS | CAN_DISABLE_SCATTER | HAS_RX_PREFIX | CAN_BATCH_RX_EVENTS |
		  CAN_CHAIN_MULTICAST,
	  [5] = HAS_INIT_EVQ_V2}},
	{0xbf, .length = 12, {0, 32}}, /* GET_VECTOR_CFG */
	{0xc2, .length = 4}, /* GET_RXDP_CONFIG */
	{0xe1, sfc_rss_set_flags},
	{0xe4, sfc_list_matches},
	{0xec, .length = 8, {0, 0xffff}}, /* GET_FUNCTION_INFO: not a VF */
	{0xff, .length = 12, {1}}, /* GET_PORT_MODES */
	{0x1b7, .length = -ENOSYS}, /* GET_DESC_ADDR_INFO */
	{0x1c4, .length = -ENOSYS}, /* GET_CLIENT_MAC_ADDRESSES */
};

static int answer(struct mcdi *mcdi, unsigned code)
{
	for (const struct command *c = commands; c < commands + LENGTH(commands); c++) {
		if (c->code == code) {
			memcpy(mcdi->out, c->words, sizeof(c->words));
			return c->run ? c->run(mcdi) : c->length;
		}
	}
	die("%s: unknown MCDI command %#x", mcdi->sfc->nic.address, code);
}

void sfc_execute(struct sfc *sfc, uint64_t buffer)
{
	uint32_t *words = dma(buffer, 4 + MCDI_PAYLOAD);
	const bool extended = bits(words[0], 0, 7) == EXTENDED_HEADER;
	const unsigned code = extended ? bits(words[1], 0, 15) : bits(words[0], 0, 7);
	uint32_t *payload = words + 1 + extended;
	uint32_t header = (words[0] & ~0xff00) | HEADER_RESPONSE;
	struct mcdi mcdi = {.sfc = sfc};

	memcpy(mcdi.in, payload, extended ? bits(words[1], 16, 10) : bits(words[0], 8, 8));

	int length = answer(&mcdi, code);

	if (length < 0) {
		put_le(mcdi.out, 4, -length);
		length = 4;
		header |= HEADER_ERROR;
	}
	memcpy(payload, mcdi.out, length);
	if (extended)
		words[1] = code | length << 16;
	else
		header |= length << 8;
	__atomic_store_n(&words[0], header, __ATOMIC_RELEASE);
}
