/* SPDX-License-Identifier: BSD-3-Clause */
#include "checks.h"

#include <poll.h>
#include <stdarg.h>

#include "base/time.h"

enum {
	SMALLEST = RTE_ETHER_MIN_LEN - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN, /* of IPv4 packets */
	SMALL = 64, /* This holds either family's headers and the trailer. */
	RATE_MS = 1000,
	IN_FLIGHT = 256, /* The receiver's rings hold this many, so none should be lost. */
};

static WEFT_PRINTF(2) struct result say(enum verdict verdict, const char *format, ...)
{
	struct result result = {verdict};
	va_list args;

	va_start(args, format);
	vsnprintf(result.detail, sizeof(result.detail), format, args);
	va_end(args);
	return result;
}

/* Passes if all the frames arrive unaltered. `what` describes them. */
static struct result expect(const struct direction *way, struct frame *frames, unsigned count,
			    const char *what)
{
	const unsigned arrived = exchange(way, frames, count, PATIENCE_MS);
	unsigned altered = 0;

	for (unsigned i = 0; i < count; i++)
		altered += frames[i].altered;
	if (arrived == count && !altered)
		return say(PASSED, "%s", what);
	return say(FAILED, "%s: of %u frames, %u lost and %u altered", what, count, count - arrived,
		   altered);
}

/* A link can be up for a while before it carries frames. */
struct result check_link(const struct direction *way)
{
	struct frame frame = {.ip_length = SMALL};

	exchange(way, &frame, 1, LINK_PATIENCE_MS);
	if (!frame.arrived)
		return say(FAILED, "nothing arrives; the link of %s is %s, and that of %s is %s",
			   way->from->config.name, way->from->link_up ? "up" : "down",
			   way->to->config.name, way->to->link_up ? "up" : "down");

	/* A port reads its link only now and then, so the frame may have come first. */
	const uint64_t deadline = weft_now_ms() + PATIENCE_MS;
	while (!way->to->link_up && weft_now_ms() < deadline && poll(NULL, 0, 1) == 0)
		cable_service(way->cable);
	if (!way->to->link_up)
		return say(FAILED, "frames arrive, but the PMD says that the link is down");
	return way->to->speed_mbps ? say(PASSED, "%u Mbit/s", way->to->speed_mbps)
				   : say(PASSED, "up, of unknown speed");
}

struct result check_unicast(const struct direction *way)
{
	struct frame frames[32];

	for (unsigned i = 0; i < RTE_DIM(frames); i++)
		frames[i] = (struct frame){
			.ip_length =
				SMALLEST + i * (RTE_ETHER_MTU - SMALLEST) / (RTE_DIM(frames) - 1),
			.ip6 = i % 2,
		};
	return expect(way, frames, RTE_DIM(frames), "IPv4 and IPv6, 64 to 1518 bytes");
}

static struct result expect_addresses(const struct direction *way, struct frame *frames,
				      unsigned count, const char *what)
{
	for (unsigned i = 0; i < count; i++)
		weft_port_add_mac(way->to, &frames[i].destination);

	const struct result result = expect(way, frames, count, what);
	for (unsigned i = 0; i < count; i++)
		weft_port_del_mac(way->to, &frames[i].destination);
	return result;
}

/* The address is of RFC 7042's range for documentation, lest it be a live VRRP router's. */
struct result check_secondary_mac(const struct direction *way)
{
	struct frame frame = {{{0, 0, 0x5e, 0, 0x53, 0xf0 + way->to->index}}, .ip_length = SMALL};

	return expect_addresses(way, &frame, 1, "a second unicast address, as for VRRP");
}

struct result check_multicast(const struct direction *way)
{
	struct frame broadcast = {{{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}}, .ip_length = SMALL};
	struct frame groups[] = {
		{{{0x01, 0x00, 0x5e, 0, 0, 5}}, .ip_length = SMALL},
		{{{0x33, 0x33, 0, 0, 0, 1}}, .ip_length = SMALL, .ip6 = true},
		{{{0x33, 0x33, 0xff, 0x12, 0x34, 0x56}}, .ip_length = SMALL, .ip6 = true},
	};
	const struct result result = expect(way, &broadcast, 1, "broadcast");

	if (result.verdict != PASSED)
		return result;
	return expect_addresses(way, groups, RTE_DIM(groups), "broadcast, OSPF and IPv6 groups");
}

/* The sender joins too, for a PF may check that a VF sends only on its own VLANs. */
struct result check_vlans(const struct direction *way)
{
	struct frame frames[] = {
		{.tci = 100, .ip_length = SMALL},
		{.tci = 5 << 13 | 4094, .ip_length = RTE_ETHER_MTU, .ip6 = true},
	};

	for (unsigned i = 0; i < RTE_DIM(frames); i++) {
		weft_port_add_vlan(way->from, frames[i].tci % WEFT_VLAN_IDS);
		weft_port_add_vlan(way->to, frames[i].tci % WEFT_VLAN_IDS);
	}

	const struct result result = expect(way, frames, RTE_DIM(frames), "VLANs 100 and 4094");
	for (unsigned i = 0; i < RTE_DIM(frames); i++) {
		weft_port_del_vlan(way->from, frames[i].tci % WEFT_VLAN_IDS);
		weft_port_del_vlan(way->to, frames[i].tci % WEFT_VLAN_IDS);
	}
	return result;
}

struct result check_jumbo(const struct direction *way)
{
	struct frame frames[] = {
		{.ip_length = 2049}, {.ip_length = 4097}, {.ip_length = JUMBO_MTU}};
	const struct weft_error *refusals = way->cable->jumbo_refusals;

	if (refusals[way->to->index].code)
		return say(LACKING, "%s", refusals[way->to->index].message);
	if (refusals[way->from->index].code)
		return say(LACKING, "port %s cannot send them", way->from->config.name);
	return expect(way, frames, RTE_DIM(frames), "up to an MTU of 9000");
}

static struct result send_flows(const struct direction *way, struct frame *frames)
{
	for (unsigned i = 0; i < MOST_FRAMES; i++)
		frames[i] = (struct frame){.ip_length = SMALL, .flow = i / 2, .ip6 = i % 2};
	return expect(way, frames, MOST_FRAMES, "many flows");
}

/* Each family must reach every queue, and a flow must keep to its queue. */
struct result check_rss(const struct direction *way)
{
	const unsigned queues = way->to->rx_queues;
	struct frame first[MOST_FRAMES], second[MOST_FRAMES];
	unsigned shares[2][MOST_QUEUES] = {0};
	char list[MOST_QUEUES * 8] = "";

	if (queues < 2)
		return say(LACKING, "the device has one useful RX queue");

	struct result result = send_flows(way, first);
	if (result.verdict == PASSED)
		result = send_flows(way, second);
	if (result.verdict != PASSED)
		return result;
	for (unsigned i = 0; i < MOST_FRAMES; i++) {
		if (first[i].queue != second[i].queue)
			return say(FAILED, "one flow came on queues %u and %u", first[i].queue,
				   second[i].queue);
		shares[first[i].ip6][first[i].queue]++;
	}
	for (unsigned queue = 0; queue < queues; queue++) {
		if (!shares[0][queue] || !shares[1][queue])
			return say(FAILED, "queue %u of %u got no IPv%d flow", queue, queues,
				   shares[0][queue] ? 6 : 4);
		snprintf(list + strlen(list), sizeof(list) - strlen(list), " %u",
			 shares[0][queue] + shares[1][queue]);
	}
	return say(PASSED, "by %s; flows per queue:%s",
		   way->to->device->software_rss ? "software" : "the device", list);
}

static struct result steer(const struct direction *way, struct frame *frame, unsigned queue)
{
	static const char *const words[] = {"src", "198.18.0.1", "dst",	  "198.19.0.1", "proto",
					    "udp", "sport",	 "49152", "dport",	"9"};
	struct weft_steer_rule rule = {.queue = queue};
	struct weft_error error;

	if (weft_match_parse(words, RTE_DIM(words), &rule.match, &error) < 0 ||
	    weft_port_steer(way->to, &rule, 1, &way->cable->rcu, &error) != 0)
		return say(FAILED, "%s", error.message);

	/* A NIC may take a moment to apply a rule. */
	const uint64_t deadline = weft_now_ms() + PATIENCE_MS;
	const char *by = weft_port_rule_offloaded(way->to, 0) ? "the device" : "software";
	while (exchange(way, frame, 1, PATIENCE_MS) && weft_now_ms() < deadline)
		if (frame->queue == queue)
			return say(PASSED, "by %s", by);
	return say(FAILED, "%s did not move a flow to queue %u", by, queue);
}

struct result check_steering(const struct direction *way)
{
	struct frame frame = {.ip_length = SMALL};

	if (way->to->rx_queues < 2)
		return say(LACKING, "the device has one useful RX queue");

	struct result result = expect(way, &frame, 1, "one flow");
	if (result.verdict == PASSED)
		result = steer(way, &frame, (frame.queue + 1) % way->to->rx_queues);
	weft_port_steer(way->to, NULL, 0, &way->cable->rcu, NULL);
	return result;
}

static bool is_signalled(const struct weft_rxq *queue, int timeout_ms)
{
	return poll(&(struct pollfd){queue->event_fd, POLLIN}, 1, timeout_ms) > 0;
}

/* An interrupt left from earlier frames would prove nothing, so the queue must first fall quiet. */
static const char *provoke_interrupt(const struct direction *way, const struct frame *frame)
{
	struct weft_rxq *queue = &way->to->rxq[frame->queue];

	for (const uint64_t deadline = weft_now_ms() + PATIENCE_MS; weft_now_ms() < deadline;) {
		drain(way);
		if (!weft_rxq_arm(queue))
			return "cannot be armed";

		const bool quiet = !is_signalled(queue, 10);
		if (quiet)
			send_frame(way, frame, 0);

		const bool woken = is_signalled(queue, PATIENCE_MS);
		weft_rxq_disarm(queue);
		if (quiet)
			return woken ? NULL : "did not come";
	}
	return "never stops";
}

struct result check_interrupts(const struct direction *way)
{
	struct frame frames[MOST_FRAMES];
	const struct result result = send_flows(way, frames);
	bool tried[MOST_QUEUES] = {0};
	unsigned working = 0;

	if (result.verdict != PASSED)
		return result;
	for (const struct frame *frame = frames; frame < frames + MOST_FRAMES; frame++) {
		const struct weft_rxq *queue = &way->to->rxq[frame->queue];

		/* When software spreads, it is the first queue that hears from the device. */
		if (tried[frame->queue] || queue->event_fd < 0 ||
		    (way->to->device->software_rss && frame->queue > 0))
			continue;
		tried[frame->queue] = true;

		/* The second round shows that the interrupt can be armed again. */
		const char *fault = provoke_interrupt(way, frame) ?: provoke_interrupt(way, frame);
		if (fault)
			return say(FAILED, "the interrupt of queue %u %s", frame->queue, fault);
		working++;
	}
	if (!working)
		return say(LACKING, "idle workers would nap on a timer");
	return say(PASSED, "on %u of %u queues", working, way->to->rx_queues);
}

static unsigned send_copies(const struct direction *way, const struct rte_mbuf *model)
{
	struct rte_mbuf *mbufs[BURST];

	if (rte_pktmbuf_alloc_bulk(model->pool, mbufs, BURST) != 0)
		return 0;
	for (unsigned i = 0; i < BURST; i++) {
		memcpy(rte_pktmbuf_mtod(mbufs[i], void *), rte_pktmbuf_mtod(model, void *),
		       RTE_ETHER_HDR_LEN + SMALLEST);
		mbufs[i]->pkt_len = mbufs[i]->data_len = model->data_len;
	}

	const unsigned sent = weft_txq_send(way->from->txq, mbufs, BURST, &way->cable->counters);
	rte_pktmbuf_free_bulk(mbufs + sent, BURST - sent);
	return sent;
}

/* One core both sends and receives, so this is a lower bound for the devices. */
struct result check_rate(const struct direction *way)
{
	uint64_t sent = 0, received = 0, now = weft_now_ms();
	const uint64_t end = now + RATE_MS;

	way->cable->serial++;

	struct rte_mbuf *model = frame_build(way, &(struct frame){.ip_length = SMALLEST}, 0);
	if (!model)
		return say(FAILED, "the devices hold every buffer");
	for (; now < end; now = weft_now_ms()) {
		if (sent + BURST <= received + IN_FLIGHT)
			sent += send_copies(way, model);
		received += drain(way);
	}
	rte_pktmbuf_free(model);

	const double mpps = received / (RATE_MS * 1e3);
	while (received < sent && weft_now_ms() < now + PATIENCE_MS) {
		const unsigned late = drain(way);

		received += late;
		if (late)
			now = weft_now_ms();
	}
	if (received != sent || !sent)
		return say(FAILED, "%" PRIu64 " frames were sent, and %" PRIu64 " arrived", sent,
			   received);
	return say(PASSED, "%.3g Mpps of 64-byte frames on one core, none lost", mpps);
}
