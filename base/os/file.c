#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

#define PIECE_SIZE (256 * KIB)

void fd_clear(int *fd)
{
	int cause = errno;
	if (*fd >= 0)
		close(fd_steal(fd));
	errno = cause;
}

bool fd_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
		if (got < 0)
			return false;
		done += got;
	}
	return true;
}

bool fd_write_sparse(int fd, const void *data, size_t size)
{
	const char *bytes = data;
	if (size && !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0)
		return lseek(fd, size, SEEK_CUR) >= 0;
	return fd_write_all(fd, data, size);
}

ssize_t fd_read_at(int fd, void *data, size_t size, uint64_t offset)
{
	size_t done = 0;
	while (done < size) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)data + done, size - done, offset + done));
		if (got < 0)
			return -1;
		if (got == 0)
			break;
		done += got;
	}
	return done;
}

int fd_open_scratch(GError **error)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "opar-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
	if (fd >= 0)
		unlink(path);
	else if ((fd = fd_open_memory()) < 0)
		fail_errno(error, "cannot make a scratch file in %s or in memory", g_get_tmp_dir());
	return fd;
}

bool fd_raise_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur == limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

int fd_open_memory(void)
{
	return memfd_create("opar", MFD_CLOEXEC);
}

bool fd_copy(int to, int from, off_t offset, uint64_t size)
{
	for (ssize_t got; size; size -= got)
		if ((got = TEMP_FAILURE_RETRY(sendfile(to, from, &offset, size))) <= 0)
			return false;
	return true;
}

bool fd_crc32(int fd, uint32_t *crc)
{
	g_autofree void *piece = g_malloc(PIECE_SIZE);
	ssize_t got;
	*crc = 0;
	for (uint64_t at = 0; (got = fd_read_at(fd, piece, PIECE_SIZE, at)) > 0; at += got)
		*crc = libdeflate_crc32(*crc, piece, got);
	return !got;
}

int fd_open_copy(const void *data, size_t size)
{
	AUTO_CLOSE int fd = fd_open_memory();
	return fd < 0 || !fd_write_all(fd, data, size) || lseek(fd, 0, SEEK_SET) ? -1
										 : fd_steal(&fd);
}

char *fd_path(int fd)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	return g_file_read_link(link, NULL);
}

char *file_text(const char *format, ...)
{
	g_autofree char *path = TEXT_OF_ARGUMENTS(format);
	char *text;
	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}
