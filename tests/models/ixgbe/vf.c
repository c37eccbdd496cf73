/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A virtual function of the 82599, and the PF behind its mailbox. The PF answers as Linux's ixgbe
 * driver does: it keeps the VF's filters, and tells an untrusted VF that it got the modes that it
 * asked for, though it did not.
 */
#include "ixgbe.h"

enum {
	BAR_SIZE = 16 << 10,
	QUEUES = 4,

	VFCTRL = 0x0,
	CTRL_RESET = 1 << 26,
	VFLINKS = 0x10,
	LINKS_UP_AT_10G = 0x70000080,
	VTEIMS = 0x108,
	VTEIMC = 0x10c,
	VECTORS = 7,
	VTIVAR = 0x120,
	VFPSRTYPE = 0x300,
	VFGPRC = 0x101c,
	VFGORC = 0x1020,

	VFMBMEM = 0x200,
	VFMAILBOX = 0x2fc,
	MAILBOX_REQUEST = 1 << 0,
	MAILBOX_VF_OWNS = 1 << 2,
	MAILBOX_PF_WROTE = 1 << 4,
	MAILBOX_PF_READ = 1 << 5,
	MAILBOX_PF_IN_RESET = 1 << 6,

	CLEAR_TO_SEND = 1 << 29,
	PF_CONTROL_MESSAGE = 0x100,
	NEWEST_API = 4, /* This is version 1.3. */

	MOST_UNICAST = 4,
	MOST_GROUPS = 30,
	MOST_VLANS = 63,
	STANDARD_FRAME = 1518,
};

#define ACK BIT(31)
#define NACK BIT(30)

enum request {
	RESET = 1,
	SET_MAC = 2,
	SET_MULTICAST = 3,
	SET_VLAN = 4,
	SET_MAX_FRAME = 5,
	SET_SECONDARY_MAC = 6,
	NEGOTIATE_API = 8,
	GET_QUEUES = 9,
	SET_MODE = 12,
};

enum mode {
	NO_MULTICAST,
	LISTED_MULTICAST,
	ALL_MULTICAST,
	PROMISCUOUS
};

struct vf {
	struct nic nic;
	uint32_t mailbox; /* These are the status bits that a read clears. */

	/* The PF holds these for the VF, and forgets them at either's reset. */
	struct filters {
		enum mode mode;
		uint64_t unicast[MOST_UNICAST];
		uint16_t groups[MOST_GROUPS]; /* Each is the top 12 bits of an address. */
		unsigned unicast_count, group_count, vlan_count;
		bool vlans[4096];
		unsigned longest_frame; /* 0: the PF has not enabled reception. */
	} filters;
};

static struct vf *vf_of(struct nic *nic)
{
	return (struct vf *)nic;
}

static bool has_assigned_mac(const struct nic *nic)
{
	return get_le(nic->pf.assigned_mac, MAC_SIZE);
}

static bool may_use(const struct nic *nic, const uint8_t *mac)
{
	return !has_assigned_mac(nic) || nic->pf.trusted ||
	       memcmp(mac, nic->pf.assigned_mac, MAC_SIZE) == 0;
}

static bool set_secondary_mac(struct vf *vf, unsigned index, const uint8_t *mac)
{
	struct filters *filters = &vf->filters;

	if (index && has_assigned_mac(&vf->nic) && !vf->nic.pf.trusted)
		return false;
	if (index <= 1)
		filters->unicast_count = 0;
	if (index && filters->unicast_count == MOST_UNICAST)
		return false;
	if (index)
		filters->unicast[filters->unicast_count++] = get_le(mac, MAC_SIZE);
	return true;
}

static bool set_vlan(struct filters *filters, unsigned id, bool on)
{
	if (on && !filters->vlans[id] && filters->vlan_count == MOST_VLANS)
		return false;
	filters->vlan_count += on - filters->vlans[id];
	filters->vlans[id] = on;
	return true;
}

/* Returns whether the PF acknowledges the request. The answer replaces it in `message`. */
static bool obey(struct vf *vf, uint32_t *message)
{
	struct nic *nic = &vf->nic;
	struct filters *filters = &vf->filters;
	const unsigned info = bits(message[0], 16, 8);
	uint8_t *body = (uint8_t *)&message[1];

	switch (bits(message[0], 0, 16)) {
	case RESET:
		*filters = (struct filters){LISTED_MULTICAST, .vlans[0] = true};
		memcpy(body, nic->pf.assigned_mac, MAC_SIZE);
		if (has_assigned_mac(nic))
			memcpy(nic->mac, body, MAC_SIZE);
		message[3] = 0;
		return has_assigned_mac(nic);
	case SET_MAC:
		if (may_use(nic, body))
			memcpy(nic->mac, body, MAC_SIZE);
		return may_use(nic, body);
	case SET_MULTICAST:
		filters->group_count = info < MOST_GROUPS ? info : MOST_GROUPS;
		memcpy(filters->groups, body, sizeof(filters->groups));
		return true;
	case SET_VLAN:
		return set_vlan(filters, bits(message[1], 0, 12), info);
	case SET_MAX_FRAME:
		filters->longest_frame =
			message[1] <= STANDARD_FRAME || !nic->pf.standard_mtu ? message[1] : 0;
		return filters->longest_frame;
	case SET_SECONDARY_MAC:
		return set_secondary_mac(vf, info, body);
	case NEGOTIATE_API:
		return message[1] <= NEWEST_API;
	case GET_QUEUES:
		message[1] = message[2] = QUEUES;
		message[3] = message[4] = 0;
		return true;
	case SET_MODE:
		if (message[1] > LISTED_MULTICAST && !nic->pf.trusted)
			message[1] = LISTED_MULTICAST;
		filters->mode = message[1];
		return true;
	default:
		die("%s: unknown mailbox request %#x", nic->address, message[0]);
	}
}

static void post(struct vf *vf, uint32_t first_word)
{
	REG(&vf->nic, VFMBMEM) = first_word;
	vf->mailbox |= MAILBOX_PF_WROTE;
}

static void answer(struct vf *vf)
{
	uint32_t *message = &REG(&vf->nic, VFMBMEM);
	const uint32_t request = message[0];

	if (vf->nic.pf.down)
		return;
	vf->mailbox |= MAILBOX_PF_READ;
	post(vf,
	     request | (obey(vf, message) ? ACK : NACK) | (request == RESET ? 0 : CLEAR_TO_SEND));
}

static void reset(struct nic *nic)
{
	memset(nic->rx, 0, sizeof(nic->rx));
	memset(nic->tx, 0, sizeof(nic->tx));
	nic->pending = nic->armed = 0;
}

static uint32_t read_register(struct nic *nic, uint32_t offset)
{
	struct vf *vf = vf_of(nic);
	const uint32_t status = vf->mailbox;

	if (offset == VFLINKS)
		return nic->link_up && !nic->pf.down ? LINKS_UP_AT_10G : 0;
	if (offset != VFMAILBOX)
		return REG(nic, offset);
	vf->mailbox = 0;
	return status | (REG(nic, VFMAILBOX) & MAILBOX_VF_OWNS) |
	       (nic->pf.down ? MAILBOX_PF_IN_RESET : 0);
}

static void write_register(struct nic *nic, uint32_t offset, uint32_t value)
{
	if (offset == VFCTRL && value & CTRL_RESET)
		reset(nic);
	else if (offset == VFMAILBOX && value & MAILBOX_REQUEST)
		answer(vf_of(nic));
	else if (offset == VTEIMS)
		nic->armed |= value & VECTORS;
	else if (offset == VTEIMC)
		nic->armed &= ~(uint64_t)value;
	else
		ixgbe_ring_write(nic, offset, value);
}

/* Even a promiscuous VF gets only its own VLANs. */
static bool accepts(const struct vf *vf, const struct frame *frame)
{
	const struct filters *filters = &vf->filters;
	const uint64_t mac = get_le(frame->data, MAC_SIZE);

	if (!filters->vlans[get_be16(frame->headers.vlan)])
		return false;
	if (filters->mode == PROMISCUOUS || frame_is_broadcast(frame) ||
	    mac == get_le(vf->nic.mac, MAC_SIZE))
		return true;
	for (unsigned i = 0; i < filters->unicast_count; i++)
		if (filters->unicast[i] == mac)
			return true;
	if (!frame_is_multicast(frame) || filters->mode == NO_MULTICAST)
		return false;
	for (unsigned i = 0; i < filters->group_count; i++)
		if (filters->groups[i] == mac >> 36)
			return true;
	return filters->mode == ALL_MULTICAST;
}

/* The key and the table are the PF's. The VF chooses only how many queues they reach. */
static struct ixgbe_verdict spread(const struct nic *nic, const struct frame *frame)
{
	static const uint8_t key[40] = "any forty bytes will do for the PF's key";
	const unsigned queues = 1u << bits(REG(nic, VFPSRTYPE), 29, 2);

	if (frame->network == NOT_IP)
		return (struct ixgbe_verdict){0};

	const uint32_t hash = frame_hash(frame, FIELD_ADDRESSES | FIELD_PORTS, key);

	return (struct ixgbe_verdict){hash % queues, frame->network == IP4 ? 2 : 5, hash};
}

static int receive(struct nic *nic, const struct frame *frame)
{
	const struct filters *filters = &vf_of(nic)->filters;
	const struct ixgbe_verdict verdict = spread(nic, frame);

	if (!filters->longest_frame)
		return LOST_QUEUE_OFF;
	if (!accepts(vf_of(nic), frame))
		return LOST_FILTERED;
	if (frame->length + FCS_SIZE > filters->longest_frame + frame->tagged * VLAN_TAG_SIZE)
		return LOST_TOO_LONG;

	const int loss = ixgbe_deliver(nic, frame, &verdict, VTIVAR);

	if (loss)
		return loss;
	REG(nic, VFGPRC)++;
	REG(nic, VFGORC) += frame->length;
	return verdict.queue;
}

/* A message from the PF raises vector 0. */
static void ping(struct nic *nic, uint32_t flags)
{
	post(vf_of(nic), PF_CONTROL_MESSAGE | flags);
	nic->pending |= BIT(0);
}

static void link_changed(struct nic *nic)
{
	ping(nic, CLEAR_TO_SEND);
}

/* The VF gets nothing more until it has reset itself. */
static void pf_changed(struct nic *nic)
{
	vf_of(nic)->filters = (struct filters){0};
	ping(nic, 0);
}

const struct model ixgbevf_model = {
	.vendor = 0x8086,
	.device = 0x10ed,
	.bar_size = BAR_SIZE,
	.size = sizeof(struct vf),
	.power_on = reset,
	.read = read_register,
	.write = write_register,
	.receive = receive,
	.transmit = ixgbe_transmit,
	.link_changed = link_changed,
	.pf_changed = pf_changed,
};
