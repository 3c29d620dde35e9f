#include "archive/locate/file_opener.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/os/file.h"

// Merely opening a device can act on it, so look first.
static int open_local(const char *path, void *user)
{
	struct stat status;
	if (stat(path, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

const struct file_opener local_opener = { open_local };

int file_opener_open(const struct file_opener *opener, const char *path)
{
	errno = ENOENT;
	AUTO_CLOSE int fd = opener && path ? opener->open(path, opener->user) : -1;
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	return fd_steal(&fd);
}

GBytes *file_read_all(int fd, uint64_t limit, GError **error)
{
	struct stat status = { 0 };
	fstat(fd, &status);
	uint64_t size = status.st_size;
	if (size > limit)
		return fail_null(error, ERROR_LIMIT, "it is larger than %u MiB",
				 (unsigned)(limit / MIB));
	g_autofree void *data = g_malloc(size + 1);
	ssize_t got = fd_read_at(fd, data, size + 1, 0);
	if (got < 0)
		fail_errno(error, "cannot read it");
	else if ((size_t)got != size)
		fail(error, ERROR_INVALID, "it changed while it was read");
	else
		return g_bytes_new_take(g_steal_pointer(&data), size);
	return NULL;
}
