/* SPDX-License-Identifier: BSD-3-Clause */
/* The firmware: commands on the admin send queue, and link events on the admin receive queue. */
#include "dma.h"
#include "i40e.h"

enum {
	/* Two rings, each with these registers. */
	SEND_QUEUE = 0x80000,
	RECEIVE_QUEUE = 0x80080,
	BASE_LOW = 0x000,
	BASE_HIGH = 0x100,
	SIZE = 0x200,
	HEAD = 0x300,
	TAIL = 0x400,

	FLAG_DONE_AND_COMPLETE = 3,
	FLAG_HAS_BUFFER = 1 << 12,
	GET_LINK_STATUS = 0x0607,

	/* The switch's elements. */
	MAC_SEID = 2,
	VEB_SEID = 288,
	MAIN_VSI_SEID = 390,
	OTHER_VSI_SEID = 391,

	PHY_SFP_COPPER = 0x17,
	SPEED_10G = 1 << 3,
};

struct descriptor {
	uint16_t flags, opcode, length, result;
	uint32_t cookie[2];
	uint8_t parameters[16];
};

struct command {
	struct i40e *i40e;
	uint8_t *parameters; /* the reply's too */
	uint8_t *buffer;
	unsigned length;
};

static uint8_t *buffer_of(const struct command *command, unsigned size)
{
	if (command->length < size)
		die("an admin command has a buffer of %u bytes, not %u", command->length, size);
	return command->buffer;
}

static uint8_t *reply_buffer(const struct command *command, unsigned size)
{
	return memset(buffer_of(command, size), 0, command->length);
}

static bool is_main_vsi(const uint8_t *seid)
{
	return bits(get_le(seid, 2), 0, 10) == MAIN_VSI_SEID;
}

static void answer_zeros(const struct command *command)
{
	reply_buffer(command, 1);
}

static void get_version(const struct command *command)
{
	const uint16_t firmware_and_api[] = {8, 3, 1, 13};

	memcpy(command->parameters + 8, firmware_and_api, sizeof(firmware_and_api));
}

static void list_capabilities(const struct command *command)
{
	static const struct {
		uint32_t id, number, logical, physical, reserved[4];
	} capabilities[] = {
		{0x05, 1}, /* valid functions */
		{0x17, 384}, /* VSIs */
		{0x18, 1, 0xff, 8}, /* DCB */
		{0x40, 512, 6}, /* the RSS table's size and width */
		{0x41, 128}, /* RX queues */
		{0x42, 128}, /* TX queues */
		{0x43, 129}, /* MSI-X vectors */
		{0x45, 1, 7168}, /* flow director filters */
	};

	memcpy(reply_buffer(command, sizeof(capabilities)), capabilities, sizeof(capabilities));
	put_le(command->parameters + 4, 4, LENGTH(capabilities));
}

static void read_mac_address(const struct command *command)
{
	put_le(command->parameters, 2, 0x10); /* the LAN address is valid */
	memcpy(reply_buffer(command, MAC_SIZE), command->i40e->nic.mac, MAC_SIZE);
}

static void get_switch_config(const struct command *command)
{
	/* One element of one, which is a VSI. */
	const uint16_t config[] = {1, 1, [8] = 19, MAIN_VSI_SEID, MAC_SEID};

	memcpy(reply_buffer(command, sizeof(config)), config, sizeof(config));
}

static void read_register(const struct command *command)
{
	put_le(command->parameters + 12, 4,
	       nic_read(&command->i40e->nic, get_le(command->parameters + 4, 4)));
}

static void write_register(const struct command *command)
{
	nic_write(&command->i40e->nic, get_le(command->parameters + 4, 4),
		  get_le(command->parameters + 12, 4));
}

static void add_veb(const struct command *command)
{
	put_le(command->parameters + 8, 2, VEB_SEID);
}

static void add_vsi(const struct command *command)
{
	put_le(command->parameters, 2, OTHER_VSI_SEID);
}

enum {
	VSI_VLAN_FLAGS = 12,
	VSI_KEEPS_TAGS = 3 << 3,
	VSI_FIRST_QUEUE = 30,
	VSI_VLAN_IS_VALID = 1 << 2,
	VSI_QUEUES_ARE_VALID = 1 << 6,
};

static void update_vsi(const struct command *command)
{
	const uint8_t *update = buffer_of(command, VSI_SIZE);

	if (!is_main_vsi(command->parameters))
		return;
	if (update[0] & VSI_VLAN_IS_VALID)
		command->i40e->vsi[VSI_VLAN_FLAGS] = update[VSI_VLAN_FLAGS];
	if (update[0] & VSI_QUEUES_ARE_VALID)
		memcpy(command->i40e->vsi + VSI_FIRST_QUEUE, update + VSI_FIRST_QUEUE, 2);
}

static void get_vsi(const struct command *command)
{
	memcpy(reply_buffer(command, VSI_SIZE), command->i40e->vsi, VSI_SIZE);
}

unsigned i40e_first_queue(const struct i40e *i40e)
{
	return get_le(i40e->vsi + VSI_FIRST_QUEUE, 2);
}

bool i40e_strips_tags(const struct i40e *i40e)
{
	return (i40e->vsi[VSI_VLAN_FLAGS] & VSI_KEEPS_TAGS) != VSI_KEEPS_TAGS;
}

static void change_addresses(const struct command *command, bool add)
{
	const unsigned count = get_le(command->parameters, 2), any_vlan = add ? 1 << 2 : 1 << 3;
	const uint8_t *entry = buffer_of(command, 16 * count);

	for (unsigned i = 0; i < count && is_main_vsi(command->parameters + 2); i++, entry += 16) {
		struct filter filter = {
			.fields = FIELD_DST_MAC | (entry[8] & any_vlan ? 0 : FIELD_VLAN),
			.headers.vlan = {entry[7], entry[6]},
		};

		memcpy(filter.headers.dst_mac, entry, MAC_SIZE);
		filters_remove(&command->i40e->addresses, &filter);
		if (add && filters_add(&command->i40e->addresses, &filter) < 0)
			die("%s: too many MAC addresses", command->i40e->nic.address);
	}
}

static void add_addresses(const struct command *command)
{
	change_addresses(command, true);
}

static void remove_addresses(const struct command *command)
{
	change_addresses(command, false);
}

static void set_promiscuous(const struct command *command)
{
	const unsigned modes = command->parameters[0], changed = command->parameters[2];

	if (is_main_vsi(command->parameters + 4))
		command->i40e->promiscuous =
			(command->i40e->promiscuous & ~changed) | (modes & changed);
}

static void get_phy_abilities(const struct command *command)
{
	put_le(reply_buffer(command, 8), 8, BIT(PHY_SFP_COPPER) | (uint64_t)SPEED_10G << 32);
}

static void get_link_status(const struct command *command)
{
	enum {
		EVENTS_ON = 1 << 0,
		CHANGE_EVENTS = 1 << 1,
		LINK_UP = 1 << 0,
		HAS_MEDIA = 1 << 6
	};
	struct i40e *i40e = command->i40e;
	uint8_t *status = command->parameters;

	if (status[0] & CHANGE_EVENTS)
		i40e->link_events = status[0] & EVENTS_ON;
	status[0] = i40e->link_events;
	status[2] = PHY_SFP_COPPER;
	status[3] = i40e->nic.link_up ? SPEED_10G : 0;
	status[4] = i40e->nic.link_up ? HAS_MEDIA | LINK_UP : HAS_MEDIA;
}

/* A command without a function succeeds and changes nothing that the model has. */
static const struct {
	uint16_t opcode;
	void (*run)(const struct command *command);
} commands[] = {
	{0x0001, get_version},
	{0x0003}, /* queue_shutdown */
	{0x0008}, /* request_resource */
	{0x0009}, /* release_resource */
	{0x000a, list_capabilities},
	{0x0107, read_mac_address},
	{0x0108}, /* mac_address_write */
	{0x0110}, /* clear_pxe_mode */
	{0x0200, get_switch_config},
	{0x0203}, /* set_port_parameters */
	{0x0205}, /* set_switch_config */
	{0x0206, read_register},
	{0x0207, write_register},
	{0x0210, add_vsi},
	{0x0211, update_vsi},
	{0x0212, get_vsi},
	{0x0230, add_veb},
	{0x0232}, /* get_veb_parameters */
	{0x0243}, /* delete_element */
	{0x0250, add_addresses},
	{0x0251, remove_addresses},
	{0x0254, set_promiscuous},
	{0x025a}, /* add_control_packet_filter */
	{0x0407, answer_zeros}, /* configure_vsi_tc_bw */
	{0x0408, answer_zeros}, /* query_vsi_bw_config */
	{0x040a, answer_zeros}, /* query_vsi_ets_sla_config */
	{0x0600, get_phy_abilities},
	{0x0601}, /* set_phy_config */
	{0x0603}, /* set_mac_config */
	{GET_LINK_STATUS, get_link_status},
	{0x0613}, /* set_phy_int_mask */
	{0x0618}, /* set_lb_modes */
	{0x0a06}, /* lldp_start */
	{0xff03}, /* debug_read_reg */
	{0xff04}, /* debug_write_reg */
};

static void execute(struct i40e *i40e, struct descriptor *descriptor)
{
	struct command command = {.i40e = i40e, .parameters = descriptor->parameters};
	unsigned i = 0;

	if (descriptor->flags & FLAG_HAS_BUFFER && descriptor->length) {
		command.length = descriptor->length;
		command.buffer = dma(get_le(command.parameters + 8, 4) << 32 |
					     get_le(command.parameters + 12, 4),
				     command.length);
	}
	while (commands[i].opcode != descriptor->opcode)
		if (++i == LENGTH(commands))
			die("%s: unknown admin command %#06x", i40e->nic.address,
			    descriptor->opcode);
	if (commands[i].run)
		commands[i].run(&command);
	descriptor->result = 0;
	descriptor->flags |= FLAG_DONE_AND_COMPLETE;
}

/* The next descriptor that the driver has given to one of the rings, if any. */
static struct descriptor *take(struct nic *nic, uint32_t queue)
{
	struct ring ring = {
		.enabled = REG(nic, queue + SIZE) >> 31,
		.base = (uint64_t)REG(nic, queue + BASE_HIGH) << 32 | REG(nic, queue + BASE_LOW),
		.size = bits(REG(nic, queue + SIZE), 0, 10),
		.descriptor_size = sizeof(struct descriptor),
		.head = REG(nic, queue + HEAD),
		.tail = REG(nic, queue + TAIL),
	};
	struct descriptor *descriptor = ring_count(&ring) ? (void *)ring_take(&ring) : NULL;

	REG(nic, queue + HEAD) = ring.head;
	return descriptor;
}

void i40e_admin_write(struct i40e *i40e, uint32_t offset)
{
	struct descriptor *descriptor;

	while (offset == SEND_QUEUE + TAIL && (descriptor = take(&i40e->nic, SEND_QUEUE)))
		execute(i40e, descriptor);
}

void i40e_link_changed(struct nic *nic)
{
	struct descriptor *event;

	if (((struct i40e *)nic)->link_events && (event = take(nic, RECEIVE_QUEUE))) {
		*event = (struct descriptor){FLAG_DONE_AND_COMPLETE, GET_LINK_STATUS};
		i40e_signal_admin_event(nic);
	}
}
