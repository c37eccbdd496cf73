/* SPDX-License-Identifier: BSD-3-Clause */
/* Reset, link and interrupts. A register that is not named here or nearby is plain storage. */
#include "i40e.h"

enum {
	PFINT_DYN_CTLN = 0x34800,
	PFINT_DYN_CTL0 = 0x38480,
	INTERRUPT_ENABLE = 1 << 0,
	INTERRUPT_CLEAR_PENDING = 1 << 1,
	PFINT_ICR0 = 0x38780,
	CAUSE_ANY = 1 << 0,
	CAUSE_ADMIN_QUEUE = 1 << 30,

	PFGEN_CTRL = 0x92400,
	PFQF_CTL_1 = 0x245d80,
	PRTMAC_LINKSTA = 0x1e2420,
	LINKSTA_UP_AT_10G = 0x50000080,
};

static const struct {
	uint32_t offset, value;
} constants[] = {
	{0xb6008, 0xffff}, /* GLNVM_ULD: all is loaded */
	{0xb6100, 0xc1}, /* GLNVM_GENS: the size of the shadow RAM */
	{0xb6108, 0x40}, /* GLNVM_FLA: locked, so not blank */
	{0xb6110, 1u << 31}, /* GLNVM_SRCTL: a read is done, and gave 0 */
	{0xbe494, 129 << 2 | 5 << 13}, /* GLPCI_CNF2: the vectors of a PF and of a VF */
	{0xc2004, 7}, /* GLHMC_LANTXOBJSZ */
	{0xc2008, 1536}, /* GLHMC_LANQMAX */
	{0xc200c, 5}, /* GLHMC_LANRXOBJSZ */
	{0xc20d0, 0x2000}, /* GLHMC_FCOEFMAX */
	{PFGEN_CTRL, 0}, /* a reset is over at once */
	{PFQF_CTL_1, 0}, /* and so is the clearing of the flow director */
};

static void reset(struct nic *nic)
{
	memset(nic->rx, 0, sizeof(nic->rx));
	memset(nic->tx, 0, sizeof(nic->tx));
	memset(nic + 1, 0, sizeof(struct i40e) - sizeof(*nic));
}

static uint32_t read_register(struct nic *nic, uint32_t offset)
{
	const uint32_t stored = REG(nic, offset);

	for (unsigned i = 0; i < LENGTH(constants); i++)
		if (constants[i].offset == offset)
			return constants[i].value;
	if (offset == PRTMAC_LINKSTA)
		return nic->link_up ? LINKSTA_UP_AT_10G : 0;
	if (offset == PFINT_ICR0)
		REG(nic, offset) = 0;
	return stored;
}

static void control_vector(struct nic *nic, unsigned vector, uint32_t control)
{
	if (control & INTERRUPT_CLEAR_PENDING)
		nic->pending &= ~BIT(vector);
	if (control & INTERRUPT_ENABLE)
		nic->armed |= BIT(vector);
	else
		nic->armed &= ~BIT(vector);
	if (REG(nic, PFINT_ICR0))
		nic->pending |= BIT(0);
}

void i40e_signal_admin_event(struct nic *nic)
{
	REG(nic, PFINT_ICR0) |= CAUSE_ANY | CAUSE_ADMIN_QUEUE;
	nic->pending |= BIT(0);
}

static void write_register(struct nic *nic, uint32_t offset, uint32_t value)
{
	struct i40e *i40e = (struct i40e *)nic;
	unsigned index;

	if (offset == PFGEN_CTRL && value & 1) {
		reset(nic);
	} else if (offset == PFQF_CTL_1 && value & 1) {
		memset(&i40e->flow_director, 0, sizeof(i40e->flow_director));
	} else if (offset == PFINT_DYN_CTL0) {
		control_vector(nic, 0, value);
	} else if (in_array(offset, PFINT_DYN_CTLN, 4, MAX_VECTORS - 1, &index)) {
		control_vector(nic, index + 1, value);
	} else {
		i40e_admin_write(i40e, offset);
		i40e_ring_write(i40e, offset, value);
	}
}

const struct model i40e_model = {
	.vendor = 0x8086,
	.device = 0x1572,
	.bar_size = 8 << 20,
	.size = sizeof(struct i40e),
	.power_on = reset,
	.read = read_register,
	.write = write_register,
	.receive = i40e_receive,
	.transmit = i40e_transmit,
	.link_changed = i40e_link_changed,
};
