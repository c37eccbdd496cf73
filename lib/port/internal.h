/* SPDX-License-Identifier: BSD-3-Clause */
/* These declarations are private to this folder. */
#pragma once

#include "base/drop.h"
#include "port/driver.h"
#include "port/pools.h"

#define WEFT_MOST_POLLED 64
/* With the largest cache, a busy worker reuses hot buffers and never visits the shared ring. */
#define WEFT_POOL_CACHE_SIZE RTE_MEMPOOL_CACHE_MAX_SIZE
/* When software spreads frames, this many can wait for each RX queue. */
#define WEFT_SPREAD_RING_SIZE 1024

static inline bool weft_port_has(const struct weft_port *port, enum weft_trait trait)
{
	return port->driver->traits & trait;
}

/* devargs.c takes the DEVICE of `port add` apart into this. */
struct weft_devargs {
	char name[RTE_ETH_NAME_MAX_LEN]; /* It is spelt as the EAL spells it. */
	char arguments[WEFT_ARGUMENTS_SIZE];
	bool pci;
	int number; /* It is the ethdev's number if DEVICE is one, or else -1. */
};

int weft_devargs_parse(const char *device, struct weft_devargs *devargs, struct weft_error *error);

/* probe.c */
/* Finds or probes the port's ethdev, and makes it the port's alone. */
int weft_device_acquire(struct weft_port *port, const struct weft_driver *const *drivers,
			struct weft_error *error);
void weft_device_release(struct weft_port *port);

/* diagnose.c. `driver` may be NULL. */
int weft_explain_probe(const struct weft_devargs *devargs, const struct weft_driver *driver,
		       struct weft_error *error);
/* Fails if the process lacks a capability that the driver needs. */
int weft_check_capabilities(const struct weft_driver *driver, struct weft_error *error);

/* setup.c */
bool weft_device_has_rss(const struct weft_device *device);
/* Returns the settings that a start would use now. */
struct weft_setup weft_port_plan(const struct weft_port *port);
int weft_device_start(struct weft_port *port, struct weft_error *error);
void weft_device_stop(struct weft_port *port);
/* Lets the driver amend what a new or reset device says of itself, and takes the result. */
int weft_device_adopt(struct weft_port *port, struct weft_error *error);

/* rx_filter.c */
/* A filter has these parts. They are the bits of `pending`, and of the device's `refused`. */
enum weft_filter_part {
	WEFT_FILTER_PRIMARY = 1 << 0,
	WEFT_FILTER_UNICAST = 1 << 1,
	WEFT_FILTER_GROUPS = 1 << 2,
	WEFT_FILTER_VLANS = 1 << 3,
	WEFT_FILTER_MODE = 1 << 4,
};

static inline bool weft_mac_is_group(const struct weft_mac *mac)
{
	return mac->bytes[0] & RTE_ETHER_GROUP_ADDR;
}

struct weft_filter_mac *weft_rx_filter_find(struct weft_rx_filter *filter,
					    const struct weft_mac *mac);

/* rx_mode.c */
/* Programs the whole filter into a device that has just started. */
void weft_rx_filter_start(struct weft_port *port);
/* Applies the MAC address and the promiscuous mode of `config`, and sets the port's `mac`. */
void weft_rx_filter_apply(struct weft_port *port);
/* Programs what has changed since the last call. */
void weft_rx_filter_service(struct weft_port *port);

/* recovery.c */
int weft_device_watch(struct weft_port *port, struct weft_error *error);
void weft_device_unwatch(struct weft_port *port);
/* Any thread may call it. A lost device stays lost. */
void weft_device_set_state(struct weft_device *device, enum weft_device_state state);

/* queue.c */
int weft_queues_create(struct weft_port *port, struct weft_error *error);
void weft_queues_destroy(struct weft_port *port, struct weft_counters *counters);
void weft_rxqs_set_work(struct weft_port *port, uint32_t work, bool on);

/* interrupt.c */
int weft_rxq_open_events(struct weft_rxq *queue, struct weft_error *error);
void weft_rxq_close_events(struct weft_rxq *queue);
/* Wakes the queue's worker. Call it after putting frames in the queue's ring. */
void weft_rxq_wake(struct weft_rxq *queue);

/* fixup.c */
/* Returns a copy in one segment, or NULL if the pool has no buffer that fits. */
struct rte_mbuf *weft_mbuf_copy(const struct rte_mbuf *mbuf, struct rte_mempool *pool);
/* Makes frames meet the promises of weft_rxq_poll(), or drops them. Returns how many are left. */
unsigned weft_rxq_fix_up(struct weft_rxq *queue, struct rte_mbuf **mbufs, unsigned count,
			 struct weft_counters *counters);
/* Puts the VLAN tags that the device moved into the mbufs back into the frames. */
void weft_restore_vlan_tags(struct rte_mbuf **mbufs, unsigned count);

static inline void weft_rxq_drop(struct weft_rxq *queue, struct rte_mbuf **mbufs, unsigned count,
				 enum weft_port_drop reason, struct weft_counters *counters)
{
	weft_drop_mbufs(counters, mbufs, count, queue->port->index, reason);
	weft_count(&queue->dropped, count);
}

/* rss.c */
void weft_rss_start(struct weft_port *port);
/* Sets targets[N] to the queue for mbufs[N], which `queue` has read. */
void weft_rss_apply(const struct weft_rxq *queue, struct rte_mbuf *const *mbufs, unsigned count,
		    uint8_t *targets);

/* steer.c */
int weft_steering_prepare(struct weft_port *port, struct weft_error *error);
void weft_steering_start(struct weft_port *port);
void weft_steering_stop(struct weft_port *port);
void weft_steering_free(struct weft_port *port);
/* Changes the targets of the frames that a rule matches. */
void weft_steering_apply(const struct weft_port *port, struct rte_mbuf *const *mbufs,
			 unsigned count, uint8_t *targets);
/* Turns software spreading on or off, as the table and the rules now demand. */
void weft_spread_if_needed(struct weft_port *port);

/* offload.c. These return NULL or false if the device refuses. */
struct rte_flow *weft_offload_rule(const struct weft_port *port,
				   const struct weft_steer_rule *rule);
bool weft_offload_rss(const struct weft_port *port);

/* mempool.c. A pool has `least` buffers, or more if memory allows. `owner` only names it. */
struct rte_mempool *weft_mempool_create(const void *owner, unsigned least, unsigned room, int node,
					struct weft_error *error);

/* pools.c */
/* Returns whether every mbuf so far comes from one pool. */
bool weft_pools_single(const struct weft_pools *pools);

/* status.c */
bool weft_port_read_link(struct weft_port *port);
void weft_port_name_paths(struct weft_port *port);
