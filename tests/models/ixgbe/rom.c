/* SPDX-License-Identifier: BSD-3-Clause */
/* The card's EEPROM, and that of the SFP+ module, which the driver reads bit by bit over I2C. */
#include "ixgbe.h"

enum {
	FIRMWARE_POINTER = 0x0f,
	SFP_LIST_POINTER = 0x2b,
	CHECKSUM = 0x3f,
	CHECKSUM_TOTAL = 0xbaba,

	/* Where this image keeps the rest. */
	FIRMWARE = 0x40,
	PATCH = 0x50,
	SFP_LIST = 0x60,
	SFP_SCRIPT = 0x70,

	END_OF_LIST = 0xffff,
};

uint16_t ixgbe_eeprom(unsigned word)
{
	static const uint16_t image[] = {
		[FIRMWARE_POINTER] = FIRMWARE,
		[SFP_LIST_POINTER] = SFP_LIST,
		[CHECKSUM] = CHECKSUM_TOTAL - FIRMWARE - SFP_LIST,
		[FIRMWARE + 4] = PATCH,
		[PATCH + 7] = 6, /* the oldest version that the driver takes */
		[SFP_LIST + 1] = 3, /* passive copper */
		[SFP_LIST + 2] = SFP_SCRIPT,
		[SFP_LIST + 3] = END_OF_LIST,
		[SFP_SCRIPT + 1] = END_OF_LIST,
	};

	return word < LENGTH(image) ? image[word] : 0;
}

enum {
	CLOCK_IN = 1 << 0,
	CLOCK_OUT = 1 << 1,
	DATA_IN = 1 << 2,
	DATA_OUT = 1 << 3,

	/* A transfer is two bytes, each followed by an acknowledgement. */
	ADDRESS_ACK = 9,
	DATA_ACK = 18,
};

/* SFF-8472: an SFP, and a passive cable. */
static const uint8_t module[256] = {[0] = 0x03, [8] = 0x04};

void ixgbe_i2c_drive(struct i2c *bus, uint32_t lines)
{
	const bool clock = lines & CLOCK_OUT, data = lines & DATA_OUT;

	if (clock && bus->clock && bus->data && !data) {
		bus->pulses = 0;
	} else if (clock && !bus->clock) {
		bus->pulses++;
		if (bus->pulses == ADDRESS_ACK)
			bus->reading = bus->shifted & 1;
		if (bus->pulses == DATA_ACK && !bus->reading)
			bus->offset = bus->shifted;
		bus->shifted = bus->shifted << 1 | data;
	}
	bus->clock = clock;
	bus->data = data;
}

static bool module_pulls_low(const struct i2c *bus)
{
	if (!bus->clock)
		return false;
	if (bus->reading && bus->pulses > ADDRESS_ACK && bus->pulses < DATA_ACK)
		return !(module[bus->offset] & BIT(DATA_ACK - 1 - bus->pulses));
	return bus->pulses == ADDRESS_ACK || (bus->pulses == DATA_ACK && !bus->reading);
}

uint32_t ixgbe_i2c_sense(const struct i2c *bus)
{
	return (bus->clock ? CLOCK_OUT | CLOCK_IN : 0) | (bus->data ? DATA_OUT : 0) |
	       (bus->data && !module_pulls_low(bus) ? DATA_IN : 0);
}
