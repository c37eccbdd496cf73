/* SPDX-License-Identifier: BSD-3-Clause */
/* Reset, link and interrupts. A register that is not named here or nearby is plain storage. */
#include "ixgbe.h"

enum {
	BAR_SIZE = 512 << 10,

	CTRL = 0x0,
	CTRL_RESETS = 1 << 26 | 1 << 3,
	ESDP = 0x20,
	ESDP_MODULE_PRESENT = 1 << 2,
	I2CCTL = 0x28,

	EICR = 0x800,
	EIMS = 0x880,
	EIMC = 0x888,
	EIMC_EX = 0xab0,
	CAUSE_QUEUES = 0xffff,
	CAUSE_LINK = 1 << 20,

	MSCA = 0x425c,
	MSCA_BUSY = 1 << 30,
	LINKS = 0x42a4,
	LINKS_UP_AT_10G = 0x70000080,
	ANLP1 = 0x42b0,
	ANLP1_NEGOTIATING = 1 << 16,
	SECRXSTAT = 0x8d04,
	SECRXSTAT_READY = 1 << 0,

	EEC = 0x10010,
	EEC_REQUEST = 1 << 6,
	EEC_GRANT = 1 << 7,
	EEC_PRESENT_AND_LOADED = 7 << 8 | 7 << 11,
	EERD = 0x10014,
	EERD_DONE = 1 << 1,
};

static void reset(struct nic *nic)
{
	memset(nic->registers, 0, BAR_SIZE);
	memset(nic->rx, 0, sizeof(nic->rx));
	memset(nic->tx, 0, sizeof(nic->tx));
	nic->pending = nic->armed = ((struct ixgbe *)nic)->unmasked = 0;
	ixgbe_reset_address(nic);
}

static uint32_t read_register(struct nic *nic, uint32_t offset)
{
	const uint32_t stored = REG(nic, offset);

	switch (offset) {
	case ESDP:
		return stored | ESDP_MODULE_PRESENT;
	case I2CCTL:
		return ixgbe_i2c_sense(&((struct ixgbe *)nic)->i2c);
	case MSCA:
		return stored & ~MSCA_BUSY;
	case LINKS:
		return nic->link_up ? LINKS_UP_AT_10G : 0;
	case ANLP1:
		return ANLP1_NEGOTIATING;
	case SECRXSTAT:
		return SECRXSTAT_READY;
	case EEC:
		return EEC_PRESENT_AND_LOADED |
		       (stored & EEC_REQUEST ? EEC_REQUEST | EEC_GRANT : 0);
	case EERD:
		return (uint32_t)ixgbe_eeprom(bits(stored, 2, 14)) << 16 | EERD_DONE;
	case EICR:
	case QPRC:
	case QBRC:
	case MPC:
	case GPTC:
	case GOTC:
	case ROC:
		REG(nic, offset) = 0;
		return stored;
	default:
		return stored;
	}
}

/* Causes other than queues share vector 0. */
static void signal_other_causes(struct ixgbe *ixgbe)
{
	if (REG(&ixgbe->nic, EICR) & ixgbe->unmasked) {
		ixgbe->nic.pending |= BIT(0);
		ixgbe->nic.armed |= BIT(0);
	}
}

static void write_register(struct nic *nic, uint32_t offset, uint32_t value)
{
	struct ixgbe *ixgbe = (struct ixgbe *)nic;

	switch (offset) {
	case CTRL:
		if (value & CTRL_RESETS)
			reset(nic);
		break;
	case I2CCTL:
		ixgbe_i2c_drive(&ixgbe->i2c, value);
		break;
	case EIMS:
		nic->armed |= value & CAUSE_QUEUES;
		ixgbe->unmasked |= value & ~CAUSE_QUEUES;
		signal_other_causes(ixgbe);
		break;
	case EIMC:
		nic->armed &= ~(uint64_t)(value & CAUSE_QUEUES);
		ixgbe->unmasked &= ~value;
		break;
	case EIMC_EX:
		nic->armed &= ~(uint64_t)value;
		break;
	default:
		ixgbe_refuse_unknown_filters(nic, offset, value);
		ixgbe_ring_write(nic, offset, value);
	}
}

static void link_changed(struct nic *nic)
{
	REG(nic, EICR) |= CAUSE_LINK;
	signal_other_causes((struct ixgbe *)nic);
}

const struct model ixgbe_model = {
	.vendor = 0x8086,
	.device = 0x10fb,
	.bar_size = BAR_SIZE,
	.size = sizeof(struct ixgbe),
	.power_on = reset,
	.read = read_register,
	.write = write_register,
	.receive = ixgbe_receive,
	.transmit = ixgbe_transmit,
	.link_changed = link_changed,
};
