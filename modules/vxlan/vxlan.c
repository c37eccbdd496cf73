/* SPDX-License-Identifier: BSD-3-Clause */
/* This file makes a tunnel an interface, and opens the UDP port that it listens on. */
#include "vxlan/vxlan.h"

#include <stdio.h>

#include <rte_jhash.h>
#include <rte_udp.h>
#include <rte_vxlan.h>

#include "base/memory.h"
#include "core/core.h"

enum {
	TIDYING_PERIOD_MS = 1000,
};

#define for_each_tunnel(tunnel, tunnels)                                                     \
	for (unsigned bucket = 0; (tunnels)->count && bucket < WEFT_VXLAN_BUCKETS; bucket++) \
		for (struct weft_tunnel * (tunnel) = (tunnels)->buckets[bucket]; (tunnel);   \
		     (tunnel) = (tunnel)->next)

static unsigned usual_mtu(const struct weft_tunnel *tunnel)
{
	return RTE_ETHER_MTU - weft_vxlan_overhead(tunnel->config.local.family);
}

/* The address survives a restart. It is high, so that a bridge prefers that of a port. */
static struct weft_mac mac_of(const struct weft_vxlan_config *config)
{
	uint32_t words[4], low = config->vni, high = config->port;
	struct weft_mac mac = {{0xfa}};

	if (!weft_mac_is_zero(&config->mac))
		return config->mac;
	memcpy(words, config->local.bytes, sizeof(words));
	rte_jhash_32b_2hashes(words, RTE_DIM(words), &low, &high);
	mac.bytes[1] = high;
	weft_put32(&mac.bytes[2], low);
	return mac;
}

static void update_link(struct weft_net *net, unsigned index)
{
	const struct weft_iface *iface = &net->ifaces[index];
	const struct weft_tunnel *tunnel = iface->state;

	weft_iface_set_link(net, index,
			    (union weft_link_state){.mac = mac_of(&tunnel->config),
						    .mtu = iface->own_mtu ?: usual_mtu(tunnel),
						    .up = !iface->down});
}

static int set(struct weft_net *net, unsigned index, bool down, unsigned mtu,
	       struct weft_error *error)
{
	const int status = weft_iface_configure(net, index, down, mtu,
						usual_mtu(net->ifaces[index].state), error);

	if (!status)
		update_link(net, index);
	return status;
}

const struct weft_iface_kind weft_vxlan_kind = {"vxlan", set, .fdb = &weft_tunnel_fdb_ops};

/* Returns another tunnel that has the same UDP port in the same VRF, and if asked the same VNI. */
static const struct weft_tunnel *find_sibling(const struct weft_tunnels *tunnels,
					      const struct weft_vxlan_config *config, bool same_vni)
{
	for_each_tunnel(other, tunnels) {
		if (other->config.port == config->port &&
		    other->config.underlay == config->underlay &&
		    (!same_vni || (other->config.vni == config->vni &&
				   weft_ip_equal(&other->config.local, &config->local))))
			return other;
	}
	return NULL;
}

struct endpoint_name {
	char s[WEFT_NAME_SIZE];
};

static struct endpoint_name endpoint_name(const struct weft_vxlan_config *config)
{
	struct endpoint_name name;

	snprintf(name.s, sizeof(name.s), "vxlan-%u-%u", config->port, config->underlay);
	return name;
}

/* The tunnels of one port and VRF share an endpoint, which also keeps that VRF from deletion. */
static int open_port(struct weft_tunnels *tunnels, const struct weft_vxlan_config *config,
		     struct weft_error *error)
{
	const struct weft_net *net = &tunnels->router->net;
	const struct endpoint_name name = endpoint_name(config);
	const struct weft_endpoint endpoint = {
		.name = name.s,
		.protocol = IPPROTO_UDP,
		.port = config->port,
		.receive = tunnels->stages->receive,
		.context = tunnels,
		.vrf = config->underlay == WEFT_LOOPBACK ? NULL
							 : net->ifaces[config->underlay].name,
	};

	return find_sibling(tunnels, config, false)
		       ? 0
		       : weft_endpoint_add(net->weft, &endpoint, error);
}

static void close_port(struct weft_tunnels *tunnels, const struct weft_vxlan_config *config)
{
	if (!find_sibling(tunnels, config, false))
		weft_endpoint_del(tunnels->router->net.weft, endpoint_name(config).s, NULL);
}

static int check(const struct weft_tunnels *tunnels, const struct weft_vxlan_config *config,
		 struct weft_error *error)
{
	const struct weft_tunnel *clash = find_sibling(tunnels, config, true);

	if (clash)
		return weft_fail(error, EEXIST, "%s already has VNI %u at %s, port %u",
				 tunnels->router->net.ifaces[clash->iface].name, config->vni,
				 weft_ip_text(&config->local).s, config->port);
	if (tunnels->count == WEFT_MAX_TUNNELS)
		return weft_fail(error, ENOSPC, "the limit of %d tunnels is reached",
				 WEFT_MAX_TUNNELS);
	return weft_remote_check(NULL, &config->local, error);
}

/* Local packets pass vxlan-input only while there is a tunnel. */
static void count_tunnels(struct weft_tunnels *tunnels, int change)
{
	struct weft_pipeline *pipeline = tunnels->router->net.pipeline;

	tunnels->count += change;
	weft_publish(pipeline->hooked, (pipeline->hooked & ~WEFT_TO(TUNNEL_INPUT)) |
					       (tunnels->count ? WEFT_TO(TUNNEL_INPUT) : 0));
}

static void free_tunnel(struct weft_tunnel *tunnel)
{
	weft_fdb_fini(&tunnel->fdb);
	weft_unreserve(tunnel, sizeof(*tunnel));
}

static void write_header(uint8_t *header, const struct weft_vxlan_config *config)
{
	const struct weft_ip nowhere = {.family = config->local.family};
	uint8_t *ip = header + WEFT_L3, *udp = ip + weft_ip_header_size(nowhere.family);

	weft_put16(header + WEFT_ETH_TYPE,
		   nowhere.family == WEFT_IP4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6);
	weft_ip_write(ip, &config->local, &nowhere, IPPROTO_UDP, 0, WEFT_DEFAULT_TTL);
	weft_put16(udp + offsetof(struct rte_udp_hdr, dst_port), config->port);
	udp[WEFT_UDP_SIZE] = WEFT_VXLAN_VNI_VALID;
	weft_put32(udp + WEFT_UDP_SIZE + offsetof(struct rte_vxlan_hdr, vx_vni), config->vni << 8);
}

static int add_iface(struct weft_net *net, const char *name, struct weft_tunnel *tunnel,
		     struct weft_error *error)
{
	const struct weft_iface model = {.kind = &weft_vxlan_kind,
					 .parent = WEFT_NO_IFACE,
					 .port = WEFT_NO_PORT,
					 .output_node = WEFT_NODE_TUNNEL_OUTPUT,
					 .state = tunnel};

	return weft_fdb_init(&tunnel->fdb, net->rcu,
			     tunnel->config.learning ? WEFT_FDB_DEFAULT_AGEING : 0, error)
		       ?: weft_iface_add(net, name, &model, error);
}

int weft_tunnel_add(struct weft_tunnels *tunnels, const char *name,
		    const struct weft_vxlan_config *config, struct weft_error *error)
{
	struct weft_net *net = &tunnels->router->net;
	int status = weft_iface_check_name(net, name, error) ?: check(tunnels, config, error);

	if (!status && config->remote.family)
		status = weft_remote_check(&config->local, &config->remote, error);
	if (status || (status = open_port(tunnels, config, error)))
		return status;

	struct weft_tunnel *tunnel = weft_reserve(sizeof(*tunnel), false);
	if (!tunnel) {
		close_port(tunnels, config);
		return weft_fail_memory(error, "a tunnel");
	}
	tunnel->config = *config;
	write_header(tunnel->header, config);
	tunnel->vrf = net->ifaces[config->underlay].vrf;

	const int index = add_iface(net, name, tunnel, error);
	if (index < 0) {
		close_port(tunnels, config);
		free_tunnel(tunnel);
		return index;
	}
	tunnel->iface = index;
	if (config->remote.family)
		weft_tunnel_fdb_ops.add(net, index,
					&(struct weft_station){.remote = config->remote}, NULL);
	update_link(net, index);
	tunnel->next = tunnels->buckets[weft_vxlan_bucket(config->vni)];
	weft_publish(tunnels->buckets[weft_vxlan_bucket(config->vni)], tunnel);
	count_tunnels(tunnels, 1);
	return 0;
}

int weft_tunnel_del(struct weft_tunnels *tunnels, const char *name, struct weft_error *error)
{
	struct weft_net *net = &tunnels->router->net;
	const int index = weft_iface_find_kind(net, name, &weft_vxlan_kind, error);

	if (index < 0)
		return index;

	struct weft_tunnel *tunnel = net->ifaces[index].state;
	struct weft_tunnel **link = &tunnels->buckets[weft_vxlan_bucket(tunnel->config.vni)];

	while (*link != tunnel)
		link = &(*link)->next;
	weft_publish(*link, tunnel->next);
	count_tunnels(tunnels, -1);
	weft_iface_del(net, index);
	close_port(tunnels, &tunnel->config);
	free_tunnel(tunnel);
	return 0;
}

static void periodic(struct weft *weft, void *state, uint64_t now_ms)
{
	struct weft_tunnels *tunnels = state;
	const bool tidy = now_ms >= tunnels->next_tidying_ms;

	for_each_tunnel(tunnel, tunnels) {
		weft_fdb_service(&tunnel->fdb, now_ms);
		weft_journal_watch(weft, &tunnel->fdb.watch, "fdb",
				   tunnels->router->net.ifaces[tunnel->iface].name,
				   weft_observe(tunnel->fdb.overflows), now_ms);
		if (tidy)
			weft_remotes_tidy(tunnel);
	}
	if (tidy)
		tunnels->next_tidying_ms = now_ms + TIDYING_PERIOD_MS;
}

static int create(struct weft *weft, void *state, struct weft_error *error)
{
	struct weft_tunnels *tunnels = state;

	tunnels->router = weft->router;
	tunnels->stages = WEFT_PICK(weft_vxlan_input, weft->avx2);
	weft_pipeline_add(weft->pipeline, WEFT_NODE_TUNNEL_INPUT, &tunnels->stages->input, tunnels);
	weft_pipeline_add(weft->pipeline, WEFT_NODE_TUNNEL_OUTPUT,
			  WEFT_PICK(weft_vxlan_output, weft->avx2), tunnels);
	return 0;
}

static void destroy(struct weft *weft, void *state)
{
	struct weft_tunnels *tunnels = state;

	for (unsigned bucket = 0; bucket < WEFT_VXLAN_BUCKETS; bucket++) {
		for (struct weft_tunnel *tunnel = tunnels->buckets[bucket], *next; tunnel;
		     tunnel = next) {
			next = tunnel->next;
			free_tunnel(tunnel);
		}
	}
}

/* clang-format off */
static const struct weft_metric_table metrics[] = {
	{"vxlan show", NULL, {{"tunnel", "name"}}, (const struct weft_metric[]){
		{"stations", "vxlan_stations", "Stations in the forwarding database."},
		{"unlearnt", "vxlan_unlearnt_total", "Frames whose source found no room."},
		{0}}},
	{0},
};
/* clang-format on */

const struct weft_module weft_vxlan_module = {
	.name = "vxlan",
	.state_size = sizeof(struct weft_tunnels),
	.create = create,
	.destroy = destroy,
	.periodic = periodic,
	.nouns = (const struct weft_noun *const[]){&weft_vxlan_noun, NULL},
	.metrics = metrics,
};
