/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/virtual/mac.h"

#include <rte_jhash.h>

struct weft_mac weft_stable_mac(const struct weft_port *port)
{
	char machine[64] = "",
	     text[sizeof(machine) + RTE_ETH_NAME_MAX_LEN + WEFT_ARGUMENTS_SIZE] = "";
	FILE *file = fopen("/etc/machine-id", "re");
	uint32_t hash[2] = {0};
	struct weft_mac mac;

	if (file) {
		if (!fgets(machine, sizeof(machine), file))
			*machine = '\0';
		fclose(file);
	}
	snprintf(text, sizeof(text), "%s%s,%s", machine, port->device->name,
		 weft_port_arguments(port));
	rte_jhash_2hashes(text, strlen(text), &hash[0], &hash[1]);
	memcpy(mac.bytes, hash, sizeof(mac.bytes));
	mac.bytes[0] = (mac.bytes[0] & ~RTE_ETHER_GROUP_ADDR) | RTE_ETHER_LOCAL_ADMIN_ADDR;
	return mac;
}
