/* SPDX-License-Identifier: BSD-3-Clause */
#include "device.h"

#include <math.h>
#include <stdlib.h>
#include <sys/queue.h>

#include <rte_eal.h>

enum {
	RING = 512,
	POOL_SIZE = 511,
};

struct frame {
	STAILQ_ENTRY(frame) next;
	double arrives_at;
	unsigned length;
	uint8_t bytes[];
};

STAILQ_HEAD(frames, frame);

/* The wire from one of the tester's ports, and the device's queue behind it. */
struct lane {
	double wire_free_at, queue_free_at, overflowed_at, next_pause_at;
	uint64_t count;
	struct frame *held;
	bool knows_tester;
	struct frames flying, ring; /* towards this port */
	unsigned ring_length;
};

static struct {
	struct weft_rig rig;
	struct device *device;
	struct weft_rfc2544_config settings;
	struct lane lanes[WEFT_SIDES];
	struct rte_mempool *rx_pool;
	double now, next_stall_at, reset_at;
	unsigned short seed[3];
} world;

static json_t *latest_results;

static const struct weft_rfc2544_side *side_of(unsigned side)
{
	return side == WEFT_LEFT ? &world.settings.left : &world.settings.right;
}

static struct weft_mac mac_of(unsigned side, bool tester)
{
	return (struct weft_mac){{2, 0, 0, 0, tester ? 0xaa : 0xdd, side}};
}

static struct frame *new_frame(unsigned to, uint16_t type, const uint8_t *payload, unsigned length)
{
	const unsigned vlan = side_of(to)->vlan, l3 = vlan ? 18 : 14;
	struct frame *frame = calloc(1, sizeof(*frame) + l3 + length + 60);
	const struct weft_mac macs[] = {mac_of(to, true), mac_of(to, false)};

	assert_non_null(frame);
	memcpy(frame->bytes, macs, sizeof(macs));
	memcpy(frame->bytes + 12, (uint8_t[]){0x81, 0, vlan >> 8, vlan}, 4);
	memcpy(frame->bytes + l3 - 2, (uint8_t[]){type >> 8, type}, 2);
	memcpy(frame->bytes + l3, payload, length);
	frame->length = RTE_MAX(l3 + length, 60U);
	return frame;
}

static void launch(unsigned to, struct frame *frame, double arrives_at)
{
	frame->arrives_at = arrives_at;
	STAILQ_INSERT_TAIL(&world.lanes[to].flying, frame, next);
}

static void send_arp(unsigned side, uint8_t operation)
{
	const struct weft_mac mac = mac_of(side, false);
	uint8_t arp[28] = {0, 1, 8, 0, 6, 4, 0, operation};

	memcpy(arp + 8, &mac, 6);
	memcpy(arp + 14, side_of(side)->dut.bytes, 4);
	memcpy(arp + 24, side_of(side)->address.bytes, 4);
	launch(side, new_frame(side, 0x0806, arp, sizeof(arp)), world.now);
}

static void send_nd(unsigned side, uint8_t type)
{
	uint8_t packet[64] = {0x60, [5] = 24, 58, 255, [40] = type};

	memcpy(packet + 8, side_of(side)->dut.bytes, 16);
	memcpy(packet + 24, side_of(side)->address.bytes, 16);
	memcpy(packet + 48, type == 135 ? packet + 24 : packet + 8, 16);
	launch(side, new_frame(side, 0x86dd, packet, sizeof(packet)), world.now);
}

/* It answers, but learns the tester's address only from an answer to its own question. */
static void resolve(unsigned side, bool is_arp, const uint8_t *packet)
{
	const bool asks = is_arp ? packet[7] == 1 : packet[40] == 135;
	const uint8_t *subject = packet + (!is_arp ? 48 : asks ? 24 : 14);
	const struct weft_ip *wanted = asks ? &side_of(side)->dut : &side_of(side)->address;

	assert_memory_equal(subject, wanted->bytes, is_arp ? 4 : 16);
	world.lanes[side].knows_tester |= !asks;
	for (unsigned ask = 0; ask < 2 && asks && !world.device->deaf; ask++) {
		if (is_arp)
			send_arp(side, 2 - ask);
		else
			send_nd(side, 136 - ask);
	}
}

static bool every(const struct lane *lane, unsigned period)
{
	return period && lane->count % period == 0;
}

/* Returns when the frame leaves the queue, or 0 if it is dropped. */
static double enqueue(struct lane *lane, double at)
{
	const struct device *device = world.device;
	const double service = device->fps ? 1 / device->fps : 0;

	if (device->pause && at > lane->next_pause_at) {
		if (lane->next_pause_at)
			lane->queue_free_at = fmax(lane->queue_free_at, at) + device->pause;
		lane->next_pause_at = at - log(1 - erand48(world.seed)) * device->mean_pause_gap;
	}
	if (device->buffer && lane->queue_free_at - at > (device->buffer - 1) * service) {
		lane->overflowed_at = at;
		return 0;
	}
	lane->queue_free_at = fmax(lane->queue_free_at, at) + service;
	if (at < lane->overflowed_at + device->hangover && every(lane, 2))
		return 0;
	return lane->queue_free_at;
}

static bool is_out_of_order(double at)
{
	const struct device *device = world.device;

	return (device->dies_at && at > device->dies_at) ||
	       (world.reset_at && at > world.reset_at &&
		at < world.reset_at + device->reset_length);
}

/* Returns false if the queue had no room. */
static bool forward(unsigned side, uint16_t type, const uint8_t *packet, unsigned length, double at)
{
	const struct device *device = world.device;
	const unsigned to = device->reflects ? side : !side;
	struct lane *lane = &world.lanes[side];

	lane->count++;
	if (device->no_route || is_out_of_order(at) || every(lane, device->drop_every) ||
	    (!world.lanes[to].knows_tester && !device->deaf) ||
	    (device->longest_frame && length + 18 > device->longest_frame))
		return true;

	const double leaves_at = enqueue(lane, at);
	if (!leaves_at)
		return false;

	struct frame *frame = new_frame(to, type, packet, length);
	if (device->track &&
	    !device->track(side, frame->bytes + (side_of(to)->vlan ? 18 : 14), at)) {
		free(frame);
		return true;
	}
	if (every(lane, device->corrupt_every))
		frame->bytes[device->corrupt_at] ^= 0x10;
	if (every(lane, device->duplicate_every))
		launch(to, new_frame(to, type, packet, length), leaves_at + device->delay);
	if (every(lane, device->delay_every)) {
		lane->held = frame;
		return true;
	}
	launch(to, frame, leaves_at + device->delay);
	if (lane->held)
		launch(to, lane->held, leaves_at + device->delay);
	lane->held = NULL;
	return true;
}

static bool take(unsigned side, const uint8_t *frame, unsigned length)
{
	const struct device *device = world.device;
	const unsigned vlan = side_of(side)->vlan, l3 = vlan ? 18 : 14;
	const uint16_t type = frame[l3 - 2] << 8 | frame[l3 - 1];
	const double on_wire = fmax((length + 4 + 20) * 8 / world.settings.line_rate,
				    device->tx_fps ? 1 / device->tx_fps : 0);
	const struct weft_mac mac = mac_of(side, false);
	struct lane *lane = &world.lanes[side];

	if (lane->wire_free_at - world.now > (device->tx_fps ? 32 : RING) * on_wire)
		return false;
	lane->wire_free_at = fmax(lane->wire_free_at, world.now) + on_wire;
	assert_true(length >= 60);
	if (vlan)
		assert_memory_equal(frame + 12, ((uint8_t[]){0x81, 0, vlan >> 8, vlan}), 4);
	if (device->observe)
		device->observe(side, frame, length);
	if (type == 0x0806 || (type == 0x86dd && frame[l3 + 6] == 58)) {
		resolve(side, type == 0x0806, frame + l3);
		return true;
	}
	assert_true(memcmp(frame, &mac, sizeof(mac)) == 0);
	return forward(side, type, frame + l3, length - l3, lane->wire_free_at) ||
	       !device->shares_rings;
}

static unsigned send_frames(struct weft_rig *rig, unsigned side, struct rte_mbuf **mbufs,
			    unsigned count)
{
	unsigned taken = 0;

	while (taken < count &&
	       take(side, rte_pktmbuf_mtod(mbufs[taken], uint8_t *), mbufs[taken]->data_len))
		taken++;
	rte_pktmbuf_free_bulk(mbufs, taken);
	return taken;
}

static void tick(void)
{
	const struct device *device = world.device;

	world.now += device->step;
	if (device->stall && world.now > world.next_stall_at) {
		world.now += device->stall;
		world.next_stall_at = world.now + device->stall_gap;
	}
}

static unsigned receive_frames(struct weft_rig *rig, unsigned side, struct rte_mbuf **mbufs,
			       unsigned room)
{
	struct lane *lane = &world.lanes[side];
	struct frame *frame;
	unsigned count = 0;

	if (side == WEFT_LEFT)
		tick();
	while ((frame = STAILQ_FIRST(&lane->flying)) && frame->arrives_at <= world.now) {
		STAILQ_REMOVE_HEAD(&lane->flying, next);
		if (lane->ring_length == RING) {
			free(frame);
			continue;
		}
		STAILQ_INSERT_TAIL(&lane->ring, frame, next);
		lane->ring_length++;
	}
	for (; count < room && (frame = STAILQ_FIRST(&lane->ring)); count++) {
		STAILQ_REMOVE_HEAD(&lane->ring, next);
		lane->ring_length--;
		mbufs[count] = rte_pktmbuf_alloc(world.rx_pool);
		memcpy(rte_pktmbuf_append(mbufs[count], frame->length), frame->bytes,
		       frame->length);
		free(frame);
	}
	return count;
}

static uint64_t read_clock(struct weft_rig *rig)
{
	return world.now * WEFT_SECOND;
}

static void inspect(struct weft_rig *rig, unsigned side, struct weft_rig_link *link)
{
	*link = (struct weft_rig_link){
		.mac = mac_of(side, true),
		.up = !world.device->link_down[side],
		.shares_rings = world.device->shares_rings,
		.speed_mbps = world.device->speed_mbps,
		.rx_ring = RING,
	};
}

static bool progress(void *context, const char *activity, double seconds_left)
{
	if (!world.device->estimate && world.now >= world.device->estimate_at)
		world.device->estimate = seconds_left;
	return !world.device->stop_at || world.now < world.device->stop_at;
}

static int reset(void *context, struct weft_error *error)
{
	world.reset_at = world.now + 0.25;
	return 0;
}

static void free_frames(struct frames *frames)
{
	for (struct frame *frame = STAILQ_FIRST(frames), *next; frame; frame = next) {
		next = STAILQ_NEXT(frame, next);
		free(frame);
	}
}

static struct rte_mempool *new_pool(void)
{
	static unsigned count;
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "pool%u", count++);

	struct rte_mempool *pool = weft_frame_pool_create(
		name, POOL_SIZE, weft_largest_of(&world.settings), SOCKET_ID_ANY);
	assert_non_null(pool);
	return pool;
}

static void free_full_pool(struct rte_mempool *pool)
{
	assert_true(rte_mempool_full(pool));
	rte_mempool_free(pool);
}

json_t *run_tester(struct device *device, struct weft_rfc2544_config config)
{
	char *text;

	config.left.device = "net_null0";
	config.right.device = "net_null1";
	config.progress = progress;
	config.reset = reset;
	device->step = device->step ?: 10e-6;
	world = (typeof(world)){
		{read_clock, send_frames, receive_frames, inspect},
		device,
		.seed = {1, 2, 3},
		.next_stall_at = device->first_stall_at,
	};
	assert_int_equal(weft_settings_complete(&config, &world.settings, NULL), 0);
	if (!world.settings.line_rate && !device->speed_mbps)
		world.settings.line_rate = 100e6;
	config = world.settings;
	if (device->speed_mbps)
		world.settings.line_rate = device->speed_mbps * 1e6;
	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		STAILQ_INIT(&world.lanes[side].flying);
		STAILQ_INIT(&world.lanes[side].ring);
		world.rig.frames[side] = new_pool();
	}
	world.rx_pool = new_pool();

	device->status = weft_tester_run(&config, &world.rig, &text, &device->error);
	device->elapsed = world.now;
	for (unsigned side = 0; side < WEFT_SIDES; side++) {
		free_frames(&world.lanes[side].flying);
		free_frames(&world.lanes[side].ring);
		free(world.lanes[side].held);
		free_full_pool(world.rig.frames[side]);
	}
	free_full_pool(world.rx_pool);
	json_decref(latest_results);
	latest_results = text ? json_loads(text, 0, NULL) : NULL;
	free(text);
	return latest_results;
}

int start_eal(void **state)
{
	char *argv[] = {"test", "--no-huge", "--no-pci", "--no-shconf", "--log-level=4", "-m128"};
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0 || rte_eal_init(RTE_DIM(argv), argv) < 0)
		return -1;
	/* The EAL pins this thread to the CPU that every other test's EAL picks too. */
	sched_setaffinity(0, sizeof(cpus), &cpus);
	return 0;
}

int stop_eal(void **state)
{
	json_decref(latest_results);
	return rte_eal_cleanup();
}
