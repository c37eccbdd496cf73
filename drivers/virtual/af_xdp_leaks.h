/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Closes what the af_xdp PMD and libxdp leave open. DPDK 22.11.11 closes no socket, and 24.11 only
 * that of the first queue, so the interface's queues would stay bound. libxdp 1.3 leaves a
 * descriptor for its program and one for a map.
 */
#pragma once

#include <stdint.h>

enum weft_xdp_kind {
	WEFT_XDP_SOCKET,
	WEFT_XDP_MAP,
	WEFT_XDP_PROGRAM,
	WEFT_XDP_BTF
};

struct weft_xdp_file {
	int fd;
	enum weft_xdp_kind kind;
	uint64_t id; /* It is a socket's inode, or a BPF object's ID. */
};

/* This is a set of descriptors for AF_XDP sockets and BPF objects. Zeroed, it is empty. */
struct weft_xdp_files {
	struct weft_xdp_file *files;
	unsigned count;
};

/* Adds all that the process has open, apart from those in `except`. */
void weft_xdp_files_add_open(struct weft_xdp_files *set, const struct weft_xdp_files *except);
/* Closes every descriptor for an object that `own` refers to, apart from those in `except`. */
void weft_xdp_files_close(const struct weft_xdp_files *own, const struct weft_xdp_files *except);
void weft_xdp_files_free(struct weft_xdp_files *set);
