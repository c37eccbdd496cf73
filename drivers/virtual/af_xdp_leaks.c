/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/virtual/af_xdp_leaks.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drivers/virtual/descriptors.h"

static bool identify_bpf(struct weft_xdp_file *file)
{
	static const char *const keys[] = {[WEFT_XDP_MAP] = "map_id:",
					   [WEFT_XDP_PROGRAM] = "prog_id:",
					   [WEFT_XDP_BTF] = "btf_id:"};
	char line[128];

	snprintf(line, sizeof(line), "/proc/self/fdinfo/%d", file->fd);

	FILE *info = fopen(line, "re");
	if (!info)
		return false;
	while (!file->id && fgets(line, sizeof(line), info)) {
		for (unsigned kind = WEFT_XDP_MAP; kind <= WEFT_XDP_BTF; kind++) {
			if (strncmp(line, keys[kind], strlen(keys[kind])) == 0) {
				file->kind = kind;
				file->id = strtoull(line + strlen(keys[kind]), NULL, 10);
			}
		}
	}
	fclose(info);
	return file->id;
}

static bool identify(struct weft_xdp_file *file)
{
	struct stat status;

	if (fstat(file->fd, &status) != 0)
		return false;
	if (!S_ISSOCK(status.st_mode))
		return identify_bpf(file);
	file->id = status.st_ino;
	return weft_socket_option(file->fd, SO_DOMAIN) == AF_XDP;
}

static bool contains(const struct weft_xdp_files *set, const struct weft_xdp_file *file,
		     bool any_descriptor)
{
	for (unsigned i = 0; i < set->count; i++)
		if (set->files[i].kind == file->kind && set->files[i].id == file->id &&
		    (any_descriptor || set->files[i].fd == file->fd))
			return true;
	return false;
}

struct addition {
	struct weft_xdp_files *set;
	const struct weft_xdp_files *except;
};

static void add_file(int fd, void *context)
{
	const struct addition *addition = context;
	struct weft_xdp_files *set = addition->set;
	struct weft_xdp_file file = {fd};

	if (!identify(&file) || (addition->except && contains(addition->except, &file, false)))
		return;

	struct weft_xdp_file *files = reallocarray(set->files, set->count + 1, sizeof(file));
	if (!files)
		return;
	set->files = files;
	files[set->count++] = file;
}

void weft_xdp_files_add_open(struct weft_xdp_files *set, const struct weft_xdp_files *except)
{
	weft_descriptors_walk(add_file, &(struct addition){set, except});
}

/* A socket stays bound for as long as any of its rings is mapped. */
static void unmap_rings(uint64_t inode)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[256], name[48];

	if (!maps)
		return;
	snprintf(name, sizeof(name), " socket:[%" PRIu64 "]\n", inode);
	while (fgets(line, sizeof(line), maps)) {
		char *dash;
		const uintptr_t start = strtoull(line, &dash, 16);

		if (*dash == '-' && strstr(line, name))
			munmap((void *)start, strtoull(dash + 1, NULL, 16) - start);
	}
	fclose(maps);
}

void weft_xdp_files_close(const struct weft_xdp_files *own, const struct weft_xdp_files *except)
{
	struct weft_xdp_files open = {0};

	weft_xdp_files_add_open(&open, except);
	for (unsigned i = 0; i < open.count; i++) {
		if (!contains(own, &open.files[i], true))
			continue;
		if (open.files[i].kind == WEFT_XDP_SOCKET)
			unmap_rings(open.files[i].id);
		close(open.files[i].fd);
	}
	weft_xdp_files_free(&open);
}

void weft_xdp_files_free(struct weft_xdp_files *set)
{
	free(set->files);
	*set = (struct weft_xdp_files){0};
}
