/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * This RFC 2544 tester uses two ports, with the device under test between them. It needs no engine.
 * Results are JSON text, which every later release can read; doc/rfc2544.md lists the fields.
 */
#pragma once

#include <weft/addr.h>

WEFT_BEGIN_API

#define WEFT_RFC2544_MAX_SIZES 32
#define WEFT_RFC2544_IMIX 1 /* This size means 64, 594 and 1518 bytes, mixed 7:4:1. */

enum weft_rfc2544_test {
	WEFT_RFC2544_THROUGHPUT = 1 << 0,
	WEFT_RFC2544_LATENCY = 1 << 1,
	WEFT_RFC2544_LOSS = 1 << 2,
	WEFT_RFC2544_BACK_TO_BACK = 1 << 3,
	WEFT_RFC2544_RECOVERY = 1 << 4,
	WEFT_RFC2544_RESET = 1 << 5,
	/* These two need `connections`, and either `flush` or `connection_timeout`. */
	WEFT_RFC2544_CONNECTION_RATE = 1 << 6,
	WEFT_RFC2544_CAPACITY = 1 << 7,
};

struct weft_rfc2544_side {
	const char *device; /* It is written as in struct weft_port_config. */
	/*
	 * This is the tester's address: by default 198.18.0.2 on the left, and 198.19.0.2 on the
	 * right.
	 */
	struct weft_ip address;
	/* This is the device's address. By default it is `address`, ending in 1. */
	struct weft_ip dut;
	struct weft_mac dut_mac; /* By default it is found by ARP or ND. */
	/* The device routes this prefix via `address`. Flows to this side are spread over it. */
	struct weft_prefix network;
	unsigned vlan;
	uint64_t reserved[4];
};

struct weft_rfc2544_config {
	struct weft_rfc2544_side left, right;
	const char *title;
	/*
	 * This is a set of enum weft_rfc2544_test. The default is the first four, or with
	 * `connections` the first two and the last two.
	 */
	unsigned tests;
	unsigned sizes[WEFT_RFC2544_MAX_SIZES]; /* Sizes include the FCS. A 0 ends the list. */
	/* It is in bits a second. The default is the link's rate, or 10G on a virtual link. */
	double line_rate;
	/*
	 * A trial lasts this many seconds. Below the default of 60, waits and repeats shrink too.
	 */
	double duration;
	double drain; /* Missing frames count as lost after this many seconds of silence. */
	/* Searches stop within this fraction of the result. The default is 0.005. */
	double resolution;
	/* If set, Weft also finds the rate that loses at most this fraction. */
	double loss_tolerance;
	double reset_timeout; /* It is in seconds. */
	unsigned repeats;
	unsigned flows;
	bool ipv6; /* The default addresses are then 2001:2::2 (left) and 2001:2:0:1::2 (right). */
	bool one_way; /* Frames go only from left to right. */
	bool bridge; /* The device does not route, so frames are addressed to the other port. */

	struct weft_log log;
	void *context;
	/* Gets the results so far after each test of each size, so that a crash costs little. */
	void (*save)(void *context, const char *results);
	/* Runs last, however the run went, while the ports are still up. */
	void (*closing)(void *context);
	/* The rest run between polls, about ten times a second, and must not block. */
	/* Returns false to stop the run. */
	bool (*progress)(void *context, const char *activity, double seconds_left);
	/*
	 * The first call starts the reset. Returns 1 while that is under way, then 0, or a
	 * negative errno value if it failed.
	 */
	int (*reset)(void *context, struct weft_error *error);

	/* Empties a stateful device's table of connections. It is called as `reset` is, but often.
	 */
	int (*flush)(void *context, struct weft_error *error);
	/* The device forgets a UDP connection that has been idle for this many seconds. */
	double connection_timeout;
	/*
	 * If set, the device is a NAT or a stateful firewall with its inside on the left, and the
	 * traffic runs on this many connections (RFC 9693).
	 */
	unsigned connections;
	uint64_t reserved[13];
};

/* Needs no EAL. */
int weft_rfc2544_check(const struct weft_rfc2544_config *config, struct weft_error *error);

/*
 * Call it on the EAL's main lcore; it uses up to three more, which must be idle. Even when it
 * fails, or is stopped (-EINTR), `*results` holds what was measured, or is NULL. free() it.
 */
int weft_rfc2544_run(const struct weft_rfc2544_config *config, char **results,
		     struct weft_error *error);

enum weft_rfc2544_format {
	WEFT_RFC2544_TABLE,
	WEFT_RFC2544_HTML,
};

/* Needs no EAL. free() the report. */
int weft_rfc2544_render(const char *results, enum weft_rfc2544_format format, char **report,
			struct weft_error *error);

enum weft_rfc2544_unit {
	WEFT_RFC2544_FPS,
	WEFT_RFC2544_BITS, /* This is bits a second on the wire, with preamble and gap. */
	WEFT_RFC2544_PERCENT, /* This is a percentage of the line rate. */
};

/* Fails with -ERANGE unless a complete run showed this zero-loss throughput at every size. */
int weft_rfc2544_require(const char *results, double rate, enum weft_rfc2544_unit unit,
			 struct weft_error *error);

WEFT_END_API
