/* SPDX-License-Identifier: BSD-3-Clause */
#include "cli/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/time.h"

static int cannot_write(const char *path, struct weft_error *error)
{
	return weft_fail(error, errno, "cannot write %s: %m", path);
}

/* These two return false with errno set. */

static bool name_files(struct weft_new_file *file, const char *path, bool exists)
{
	if (exists && !realpath(path, file->target))
		return false;
	errno = ENAMETOOLONG;
	if (!exists && snprintf(file->target, PATH_MAX, "%s", path) >= PATH_MAX)
		return false;

	const char *slash = strrchr(file->target, '/');
	const int folder = slash ? slash + 1 - file->target : 0;

	return snprintf(file->temporary, PATH_MAX, "%.*s.weft-%" PRIx64 "~", folder, file->target,
			weft_now_ns()) < PATH_MAX;
}

/* Only root may give a file away, so any other user becomes its owner. */
static bool inherit(int fd, const struct stat *old)
{
	return (fchown(fd, old->st_uid, old->st_gid) == 0 || errno == EPERM || errno == EINVAL) &&
	       fchmod(fd, old->st_mode & ALLPERMS) == 0;
}

int weft_new_file_open(struct weft_new_file *file, const char *path, struct weft_error *error)
{
	struct stat old;
	const bool exists = stat(path, &old) == 0;

	if ((!exists && errno != ENOENT) || !name_files(file, path, exists))
		return cannot_write(path, error);
	if (exists ? !S_ISREG(old.st_mode) : lstat(path, &old) == 0)
		return weft_fail(error, EINVAL,
				 "%s is not a regular file; expected one, or a new name", path);

	const int fd = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			    exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
	if (fd < 0)
		return cannot_write(path, error);
	file->stream = !exists || inherit(fd, &old) ? fdopen(fd, "w") : NULL;
	if (file->stream)
		return 0;

	const int status = cannot_write(path, error);
	close(fd);
	unlink(file->temporary);
	return status;
}

/* This makes the rename outlast a power cut. The file is whole either way, so it cannot fail. */
static void sync_folder(const char *folder)
{
	const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
}

int weft_new_file_close(struct weft_new_file *file, int status, struct weft_error *error)
{
	if (!status &&
	    (fflush(file->stream) != 0 || ferror(file->stream) || fsync(fileno(file->stream)) != 0))
		status = cannot_write(file->target, error);
	if (fclose(file->stream) != 0 && !status)
		status = cannot_write(file->target, error);
	if (!status && rename(file->temporary, file->target) != 0)
		status = cannot_write(file->target, error);
	if (status)
		unlink(file->temporary);
	else
		sync_folder(dirname(file->temporary));
	return status;
}
