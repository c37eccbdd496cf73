/* SPDX-License-Identifier: BSD-3-Clause */
/* libFuzzer's entry points, and the walls around an input. The linker sends Weft's calls here. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "fuzz.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
int __real_open64(const char *path, int flags, mode_t mode);
int __wrap_open64(const char *path, int flags, mode_t mode);
FILE *__real_fopen64(const char *path, const char *mode);
FILE *__wrap_fopen64(const char *path, const char *mode);
int __real_socket(int domain, int type, int protocol);
int __wrap_socket(int domain, int type, int protocol);
int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static __thread bool confined;
static int file;

void confine_file(const void *data, size_t size)
{
	demand(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size,
	       "cannot fill the file: %m");
}

int __wrap_open64(const char *path, int flags, mode_t mode)
{
	const char *name = strrchr(path, '/');
	char own[32];

	if (!confined)
		return __real_open64(path, flags, mode);
	if (strcmp(name ? name + 1 : path, FUZZ_FILE) != 0) {
		errno = ENOENT;
		return -1;
	}
	snprintf(own, sizeof(own), "/proc/self/fd/%d", file);
	return __real_open64(own, flags, mode);
}

FILE *__wrap_fopen64(const char *path, const char *mode)
{
	errno = ENOENT;
	return confined ? NULL : __real_fopen64(path, mode);
}

int __wrap_socket(int domain, int type, int protocol)
{
	errno = EACCES;
	return confined ? -1 : __real_socket(domain, type, protocol);
}

/* The time in IPv4's timestamp option stands still, so that frames can be compared. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	if (clock != CLOCK_REALTIME_COARSE)
		return __real_clock_gettime(clock, now);
	*now = (struct timespec){.tv_sec = 12345};
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	setenv("CMOCKA_TEST_ABORT", "1", 1); /* or a rig's assertion would not save the input */
	file = memfd_create(FUZZ_FILE, 0);
	demand(file >= 0, "cannot make the file: %m");
	if (fuzz_prepare)
		fuzz_prepare();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	confine_file("", 0);
	confined = true;
	fuzz(data, size);
	confined = false;
	return 0;
}
