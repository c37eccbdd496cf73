/* SPDX-License-Identifier: BSD-3-Clause */
#include <ctype.h>
#include <stdlib.h>

#include <rte_jhash.h>
#include <rte_string_fns.h>

#include "core/module.h"
#include "iface/group.h"
#include "iface/neighbor.h"
#include "pipeline/hook.h"

static unsigned bucket_of(const char *name)
{
	uint32_t words[WEFT_NAME_SIZE / sizeof(uint32_t)] = {0};

	memcpy(words, name, strnlen(name, sizeof(words)));
	return rte_jhash_32b(words, RTE_DIM(words), 0) % WEFT_NAME_BUCKETS;
}

int weft_iface_find(const struct weft_net *net, const char *name, struct weft_error *error)
{
	for (unsigned link = name ? net->name_buckets[bucket_of(name)] : 0; link;
	     link = net->ifaces[link - 1].next_by_name)
		if (strcmp(net->ifaces[link - 1].name, name) == 0)
			return link - 1;
	return weft_fail(error, ENODEV, "there is no interface '%.64s'; see `interface show`",
			 name ? name : "");
}

int weft_iface_check_name(const struct weft_net *net, const char *name, struct weft_error *error)
{
	const size_t length = name ? strnlen(name, WEFT_NAME_SIZE) : 0;
	bool plain = length > 0 && length < WEFT_NAME_SIZE;

	for (size_t at = 0; at < length; at++)
		plain &= name[at] != '#' && name[at] != ' ' && !iscntrl((unsigned char)name[at]);
	if (!plain)
		return weft_fail(error, EINVAL,
				 "that is not a name for an interface; "
				 "expected 1 to %d characters, without space or '#'",
				 WEFT_NAME_SIZE - 1);

	/* Saved configurations may call a port `lo`. It hides the loopback, if that is unused. */
	const int other = weft_iface_find(net, name, NULL);
	if (other >= 0 && (other != WEFT_LOOPBACK || net->ifaces[other].addresses))
		return weft_fail(error, EEXIST, "interface %s exists; expected a new name", name);
	return 0;
}

/* Tells vlan-input of an interface with a VLAN id. */
static void publish_vlan(struct weft_net *net, unsigned index, bool present)
{
	const struct weft_iface *iface = &net->ifaces[index];
	const uint16_t entry = index | (iface->vrf ? WEFT_VLAN_IN_VRF : 0) |
			       (iface->down || iface->moving ? WEFT_VLAN_DOWN : 0);

	if (iface->vlan)
		weft_publish(net->ifaces[iface->parent].vlans[iface->vlan], present ? entry : 0);
}

/* Modules are not told about the loopback, which exists before them and never changes. */
static void notify(const struct weft_net *net, enum weft_event_kind kind, unsigned index)
{
	const struct weft_iface *iface = &net->ifaces[index];

	if (index != WEFT_LOOPBACK)
		weft_modules_notify(net->weft,
				    &(struct weft_event){kind, index, iface->name, iface->link.mtu,
							 iface->link.up},
				    NULL);
}

static int choose_index(struct weft_net *net, const struct weft_iface *model,
			struct weft_error *error)
{
	if (model->parent == WEFT_NO_IFACE && model->port != WEFT_NO_PORT)
		return model->port;
	while (net->first_free_iface < WEFT_MAX_INTERFACES &&
	       net->ifaces[net->first_free_iface].kind)
		net->first_free_iface++;
	if (net->first_free_iface == WEFT_MAX_INTERFACES)
		return weft_fail(error, ENOSPC, "the limit of %d interfaces is reached",
				 WEFT_MAX_INTERFACES);
	return net->first_free_iface;
}

int weft_iface_add(struct weft_net *net, const char *name, const struct weft_iface *model,
		   struct weft_error *error)
{
	const int index =
		weft_iface_check_name(net, name, error) ?: choose_index(net, model, error);

	if (index < 0)
		return index;
	if (model->vlan && !net->ifaces[model->parent].vlans) {
		uint16_t *vlans = calloc(RTE_ETHER_MAX_VLAN_ID + 1, sizeof(*vlans));

		if (!vlans)
			return weft_fail_memory(error, "a VLAN");
		weft_publish(net->ifaces[model->parent].vlans, vlans);
	}

	struct weft_iface *iface = &net->ifaces[index];
	uint16_t *bucket = &net->name_buckets[bucket_of(name)];

	weft_publish(iface->port, model->port);
	weft_publish(iface->vlan, model->vlan);
	weft_publish(iface->vrf, model->vrf);
	weft_publish(iface->loopback, model->loopback);
	weft_publish(iface->master, WEFT_NO_IFACE);
	iface->kind = model->kind;
	weft_publish(iface->parent, model->parent);
	weft_publish(iface->output_node, model->output_node);
	weft_publish(iface->state, model->state);
	iface->down = iface->deleting = false;
	iface->own_mtu = 0;
	weft_publish(iface->moving, net->holds_input);
	iface->flaps = iface->logged_flaps = iface->quiet_until_ms = 0;
	iface->logged_down = false;
	rte_strscpy(iface->name, name, sizeof(iface->name));
	iface->next_by_name = *bucket;
	*bucket = index + 1;
	net->iface_end = RTE_MAX(net->iface_end, index + 1u);
	net->vlan_count += !!iface->vlan;
	if (iface->parent != WEFT_NO_IFACE)
		net->ifaces[iface->parent].children++;

	const struct weft_adjacency unresolved = weft_adjacency_for(net, index);
	weft_adjacency_write(&net->adjacencies[WEFT_ADJ_CONNECTED + index], &unresolved);
	weft_adjacency_write(&net->adjacencies[WEFT_ADJ_ON_LINK + index], &unresolved);
	notify(net, WEFT_EVENT_ADDED, index);
	return index;
}

/* Workers have left the interface, so its counters can be zeroed for the index's next user. */
static void clear_counters(const struct weft_pipeline *pipeline, unsigned index)
{
	for (unsigned worker = 0; worker < pipeline->workers; worker++) {
		pipeline->runners[worker]->traffic[index] = (struct weft_iface_traffic){0};
		pipeline->runners[worker]->drops[index] = (struct weft_iface_drops){0};
	}
}

/* Removes an interface's routes, neighbours and master, and invalidates its queued packets. */
static void detach(struct weft_net *net, unsigned index)
{
	struct weft_iface *iface = &net->ifaces[index];

	net->on_detach(net, index);
	weft_neighbors_forget(net, index);
	/* After this wait, only packets that are already queued can refer to the interface. */
	weft_rcu_synchronize(net->rcu);
	weft_publish(net->pipeline->generations[index], net->pipeline->generations[index] + 1);
	weft_rcu_synchronize(net->rcu);
	if (iface->master != WEFT_NO_IFACE) {
		const unsigned master = iface->master;

		weft_publish(iface->master, WEFT_NO_IFACE);
		net->ifaces[master].members--;
		net->ifaces[master].kind->leave(net, master, index);
	}
}

static bool is_stacked_on(const struct weft_net *net, unsigned upper, unsigned lower)
{
	const struct weft_iface *iface = &net->ifaces[lower];

	if (upper == lower ||
	    (iface->master != WEFT_NO_IFACE && is_stacked_on(net, upper, iface->master)))
		return true;
	for (unsigned child = 0; iface->children && child < net->iface_end; child++)
		if (net->ifaces[child].kind && net->ifaces[child].parent == lower &&
		    is_stacked_on(net, upper, child))
			return true;
	return false;
}

int weft_iface_check_master(struct weft_net *net, unsigned index, unsigned master,
			    struct weft_error *error)
{
	const struct weft_iface *iface = &net->ifaces[index];

	if (master == iface->master || master == WEFT_NO_IFACE)
		return 0;

	const struct weft_iface *wanted = &net->ifaces[master];
	if (!wanted->kind->join)
		return weft_fail(error, EINVAL, "%s is a %s, which cannot be a master",
				 wanted->name, wanted->kind->name);
	if (iface->loopback)
		return weft_fail(error, EINVAL, "%s is a %s, which cannot have a master",
				 iface->name, iface->kind->name);
	if (is_stacked_on(net, index, master))
		return weft_fail(error, ELOOP,
				 "%s cannot be the master of %s, which is built on it",
				 wanted->name, iface->name);
	if (iface->master != WEFT_NO_IFACE && iface->master_node)
		return weft_fail(error, EBUSY, "%s is a member of %s; give it `nomaster` first",
				 iface->name, net->ifaces[iface->master].name);
	return wanted->kind->admit ? wanted->kind->admit(net, master, index, error) : 0;
}

int weft_iface_set_master(struct weft_net *net, unsigned index, unsigned master,
			  struct weft_error *error)
{
	struct weft_iface *iface = &net->ifaces[index];

	if (master == iface->master)
		return 0;
	/* Input stops during the move, or packets would briefly be routed in the default VRF. */
	weft_publish(iface->moving, true);
	publish_vlan(net, index, true);
	detach(net, index);
	weft_publish(iface->master, master);
	if (master != WEFT_NO_IFACE) {
		net->ifaces[master].members++;
		net->ifaces[master].kind->join(net, master, index);
	}

	const int status = net->on_attach(net, index, error);

	weft_publish(iface->moving, net->holds_input);
	publish_vlan(net, index, true);
	notify(net, WEFT_EVENT_MASTER, index);
	return status;
}

void weft_ifaces_hold_input(struct weft_net *net, bool hold)
{
	net->holds_input = hold;
	for (unsigned index = 0; !hold && index < net->iface_end; index++) {
		if (net->ifaces[index].kind && net->ifaces[index].moving) {
			weft_publish(net->ifaces[index].moving, false);
			publish_vlan(net, index, true);
		}
	}
}

static void tell_master(struct weft_net *net, unsigned index)
{
	const unsigned master = net->ifaces[index].master;

	if (master != WEFT_NO_IFACE && net->ifaces[master].kind->follow_member)
		net->ifaces[master].kind->follow_member(net, master, index);
}

void weft_iface_del(struct weft_net *net, unsigned index)
{
	struct weft_iface *iface = &net->ifaces[index];
	uint16_t *link = &net->name_buckets[bucket_of(iface->name)];

	iface->deleting = true;
	for (unsigned child = 0; iface->children; child++) {
		if (net->ifaces[child].kind && net->ifaces[child].parent == index) {
			weft_iface_del(net, child);
			weft_yield(net->weft, NULL);
		}
	}
	/* No frame may come in once the interface's filters have gone. */
	publish_vlan(net, index, false);
	weft_publish(iface->link.word, 0);
	tell_master(net, index);
	weft_rcu_synchronize(net->rcu);
	notify(net, WEFT_EVENT_DELETING, index);
	weft_hooks_forget(net->pipeline, index);
	detach(net, index);
	clear_counters(net->pipeline, index);
	while (*link != index + 1)
		link = &net->ifaces[*link - 1].next_by_name;
	*link = iface->next_by_name;
	if (iface->parent != WEFT_NO_IFACE)
		net->ifaces[iface->parent].children--;
	if (index > WEFT_LOOPBACK)
		net->first_free_iface = RTE_MIN(net->first_free_iface, index);
	net->vlan_count -= !!iface->vlan;
	weft_publish(iface->vrf, 0);
	weft_publish(iface->output_node, 0);
	iface->kind = NULL;
	iface->name[0] = '\0';
}

static void propagate_link(struct weft_net *net, unsigned index)
{
	const struct weft_iface *iface = &net->ifaces[index];

	weft_neighbors_follow_link(net, index);
	net->groups_outdated = true;
	for (unsigned child = 0; iface->children && child < net->iface_end; child++)
		if (net->ifaces[child].kind && net->ifaces[child].parent == index)
			net->ifaces[child].kind->follow_parent(net, child);
	/* The groups are refreshed once for a parent and all its children. */
	if (iface->parent == WEFT_NO_IFACE)
		weft_groups_refresh(net);
}

void weft_iface_set_link(struct weft_net *net, unsigned index, union weft_link_state link)
{
	struct weft_iface *iface = &net->ifaces[index];
	const bool changed = link.word != iface->link.word;

	if (iface->deleting)
		return;
	iface->flaps += iface->link.up && !link.up;
	net->links_unlogged |= iface->link.up != link.up;
	weft_publish(iface->link.word, link.word);
	publish_vlan(net, index, true);
	if (changed)
		propagate_link(net, index);
	tell_master(net, index);
	notify(net, WEFT_EVENT_CHANGED, index);
}

void weft_iface_describe(struct weft_net *net, unsigned index, struct weft_interface *info)
{
	const struct weft_iface *iface = &net->ifaces[index];

	*info = (struct weft_interface){
		.name = iface->name,
		.kind = iface->kind->name,
		.parent = iface->parent != WEFT_NO_IFACE ? net->ifaces[iface->parent].name : NULL,
		.master = iface->master != WEFT_NO_IFACE ? net->ifaces[iface->master].name : NULL,
		.index = index,
		.mac = iface->link.mac,
		.mtu = iface->link.mtu,
		.own_mtu = iface->own_mtu,
		.down = iface->down,
		.link_up = iface->link.up,
	};
	for (unsigned worker = 0; worker < net->pipeline->workers; worker++) {
		const struct weft_runner *runner = net->pipeline->runners[worker];
		const struct weft_iface_traffic *traffic = &runner->traffic[index];

		info->rx_packets += weft_counter_read(&traffic->rx_packets);
		info->rx_bytes += weft_counter_read(&traffic->rx_bytes);
		info->tx_packets += weft_counter_read(&traffic->tx_packets);
		info->tx_bytes += weft_counter_read(&traffic->tx_bytes);
		info->rx_dropped += weft_counter_read(&runner->drops[index].rx);
		info->tx_dropped += weft_counter_read(&runner->drops[index].tx);
	}
	if (iface->kind->add_counters)
		iface->kind->add_counters(net, index, info);
}
