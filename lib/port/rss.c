/* SPDX-License-Identifier: BSD-3-Clause */
/* Applies the RSS table: in the device if that reaches every queue, and otherwise in software. */
#include "base/flow_hash.h"
#include "port/internal.h"

/* It must differ from ECMP's seed, or all the flows of one queue would take one path. */
#define RSS_SEED 0x52535321

static unsigned software_bucket(const struct rte_mbuf *mbuf)
{
	return weft_flow_hash(rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len, RSS_SEED) %
	       WEFT_RSS_BUCKETS;
}

void weft_rss_apply(const struct weft_rxq *queue, struct rte_mbuf *const *mbufs, unsigned count,
		    uint8_t *targets)
{
	const struct weft_device *device = queue->port->device;

	if (!weft_observe(device->software_rss)) {
		memset(targets, queue->index, count);
		return;
	}
	for (unsigned i = 0; i < count; i++)
		targets[i] = weft_observe(device->rss.queue[software_bucket(mbufs[i])]);
}

unsigned weft_rxq_bucket(const struct weft_rxq *queue, const struct rte_mbuf *mbuf)
{
	const struct weft_device *device = queue->port->device;

	if (weft_observe(device->software_rss))
		return software_bucket(mbuf);
	if (mbuf->ol_flags & RTE_MBUF_F_RX_RSS_HASH && device->setup.reta)
		return mbuf->hash.rss % RTE_MIN(device->info.reta_size, WEFT_RSS_BUCKETS);
	return WEFT_RSS_BUCKETS;
}

static struct weft_rss_table even_table(unsigned queues)
{
	struct weft_rss_table table;

	for (unsigned i = 0; i < WEFT_RSS_BUCKETS; i++)
		table.queue[i] = i % RTE_MAX(queues, 1u);
	return table;
}

static void apply_rss(struct weft_port *port)
{
	struct weft_device *device = port->device;
	const struct weft_rss_table even = even_table(port->rx_queues);
	const bool enough = device->setup.rx_queues >= port->rx_queues;

	device->setup.reta = device->setup.reta && enough && weft_offload_rss(port);

	/* A device without a table still spreads evenly, in some way of its own. */
	const bool by_device = port->rx_queues <= 1 || device->setup.reta ||
			       (enough && memcmp(&device->rss, &even, sizeof(even)) == 0);

	weft_publish(device->software_rss, !by_device);
	if (!by_device)
		weft_port_notice(port, WEFT_NOTICE_RSS,
				 "software spreads flows over %u queues, as %s", port->rx_queues,
				 enough ? "the device takes no RSS table"
					: "the device's RSS does not reach that many");
}

const struct weft_rss_table *weft_port_rss(const struct weft_port *port)
{
	return &port->device->rss;
}

bool weft_port_rss_movable(const struct weft_port *port)
{
	const struct weft_device *device = port->device;

	return device->software_rss || device->setup.reta;
}

int weft_port_set_rss(struct weft_port *port, const struct weft_rss_table *table,
		      struct weft_error *error)
{
	for (unsigned i = 0; i < WEFT_RSS_BUCKETS; i++)
		if (table->queue[i] >= port->rx_queues)
			return weft_fail(error, EINVAL, "port %s has no RX queue %u",
					 port->config.name, table->queue[i]);
	for (unsigned i = 0; i < WEFT_RSS_BUCKETS; i++)
		weft_publish(port->device->rss.queue[i], table->queue[i]);
	apply_rss(port);
	weft_spread_if_needed(port);
	return 0;
}

void weft_rss_start(struct weft_port *port)
{
	struct weft_device *device = port->device;

	if (device->rss_queues != port->rx_queues)
		device->rss = even_table(port->rx_queues);
	device->rss_queues = port->rx_queues;
	apply_rss(port);
}
