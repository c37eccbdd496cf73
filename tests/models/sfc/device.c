/* SPDX-License-Identifier: BSD-3-Clause */
/* The few registers, the link and the MAC's counters. All else is asked of the firmware. */
#include "dma.h"
#include "sfc.h"

enum {
	MCDI_BUFFER_HIGH = 0x200,
	MCDI_BUFFER_LOW = 0x204,
	MCDI_RECOVER = 1,

	/* Each queue number has a window of registers. */
	WINDOW_SIZE = 8192,
	EVQ_READ_POINTER = 0x400,
	RX_WRITE_POINTER = 0x830,
	TX_PUSHED_DESCRIPTOR = 0xa10, /* a copy of one in the ring */
	TX_WRITE_POINTER = 0xa18,

	LINK_UP_FULL_DUPLEX = 3,
	EVENT_LINK_CHANGE = 4,
	EVENT_SPEED_10G = 3,
};

static void power_on(struct nic *nic)
{
	((struct sfc *)nic)->longest_frame = 1518;
}

static uint32_t read_register(struct nic *nic, uint32_t offset)
{
	return REG(nic, offset);
}

static void write_register(struct nic *nic, uint32_t offset, uint32_t value)
{
	struct sfc *sfc = (struct sfc *)nic;
	const unsigned queue = offset / WINDOW_SIZE, at = offset % WINDOW_SIZE;

	if (queue >= SFC_QUEUES)
		die("%s: a write to the window of queue %u", nic->address, queue);
	if (offset == MCDI_BUFFER_LOW && value != MCDI_RECOVER)
		sfc_execute(sfc, (uint64_t)REG(nic, MCDI_BUFFER_HIGH) << 32 | value);
	else if (at == EVQ_READ_POINTER)
		sfc_prime(sfc, queue, bits(value, 0, 15));
	else if (at == RX_WRITE_POINTER)
		ring_set_tail(&nic->rx[queue], bits(value, 0, 12));
	else if (at == TX_WRITE_POINTER)
		nic_doorbell(nic, queue, bits(value, 0, 12));
	else if (offset != MCDI_BUFFER_LOW && offset != MCDI_BUFFER_HIGH &&
		 at - TX_PUSHED_DESCRIPTOR >= 16)
		die("%s: unknown register %#x", nic->address, offset);
}

int sfc_get_link(struct mcdi *mcdi)
{
	const bool up = mcdi->sfc->nic.link_up;
	const uint32_t link[7] = {PHY_10G_WITH_PAUSE, PHY_10G_WITH_PAUSE, up ? 10000 : 0, 0,
				  up ? LINK_UP_FULL_DUPLEX : 0};

	memcpy(mcdi->out, link, sizeof(link));
	return sizeof(link);
}

static void link_changed(struct nic *nic)
{
	struct sfc *sfc = (struct sfc *)nic;
	const uint32_t up = PHY_10G_WITH_PAUSE | EVENT_SPEED_10G << 16 | LINK_UP_FULL_DUPLEX << 24;

	if (sfc->events[0].ring.enabled)
		sfc_post_firmware_event(sfc, 0, EVENT_LINK_CHANGE, nic->link_up ? up : 0);
}

int sfc_set_mac(struct mcdi *mcdi)
{
	mcdi->sfc->longest_frame = get_le(mcdi->in, 4);
	return 0;
}

static void upload_stats(struct sfc *sfc, uint64_t buffer)
{
	sfc->stats[STAT_GENERATION_END] = ++sfc->stats[STAT_GENERATION_START];
	memcpy(dma(buffer, sizeof(sfc->stats)), sfc->stats, sizeof(sfc->stats));
}

int sfc_mac_stats(struct mcdi *mcdi)
{
	enum {
		UPLOAD = 1 << 0,
		CLEAR = 1 << 1,
		CHANGE_PERIODIC = 1 << 2,
		PERIODIC = 1 << 3
	};
	struct sfc *sfc = mcdi->sfc;
	const uint64_t buffer = get_le(mcdi->in, 8), command = get_le(mcdi->in + 8, 4);

	if (command & CLEAR)
		memset(sfc->stats, 0, sizeof(sfc->stats));
	if (command & CHANGE_PERIODIC)
		sfc->stats_buffer = command & PERIODIC ? buffer : 0;
	if (command & (UPLOAD | PERIODIC))
		upload_stats(sfc, buffer);
	return 0;
}

void sfc_count(struct sfc *sfc, unsigned stat, unsigned amount)
{
	sfc->stats[stat] += amount;
	if (sfc->stats_buffer)
		upload_stats(sfc, sfc->stats_buffer);
}

const struct model sfc_model = {
	.vendor = 0x1924,
	.device = 0x0b03,
	.bar_size = 8 << 20,
	.size = sizeof(struct sfc),
	.power_on = power_on,
	.read = read_register,
	.write = write_register,
	.receive = sfc_receive,
	.transmit = sfc_transmit,
	.link_changed = link_changed,
};
