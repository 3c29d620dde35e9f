// File descriptors: closing at scope exit, whole reads and writes, and nameless scratch files.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/** Closes *@fd unless it is negative, and sets it to -1. Keeps errno. */
void fd_clear(int *fd);

/** `AUTO_CLOSE int fd = open(...);` */
#define AUTO_CLOSE __attribute__((cleanup(fd_clear)))

static inline int fd_steal(int *fd)
{
	int stolen = *fd;
	*fd = -1;
	return stolen;
}

/** Returns false with errno set. */
bool fd_write_all(int fd, const void *data, size_t size);

/**
 * Likewise, but if all of @data is zeros, leaves a hole, which costs neither time nor space. A hole
 * at the end counts only once the caller has set the file's size with ftruncate().
 */
bool fd_write_sparse(int fd, const void *data, size_t size);

/** Reads at @offset up to @size bytes or the file's end. Returns the count, or -1 and errno. */
ssize_t fd_read_at(int fd, void *data, size_t size, uint64_t offset);

/** Returns an empty file that has no name, under TMPDIR or else in memory. -1 on failure. */
int fd_open_scratch(GError **error);

/** Raises the soft limit on descriptors to the hard one. Returns whether it has risen. */
bool fd_raise_limit(void);

/** Returns an empty file that is held in memory, or -1 and errno. */
int fd_open_memory(void);

/** Writes to @to the @size bytes that @from has at @offset. Returns false with errno set. */
bool fd_copy(int to, int from, off_t offset, uint64_t size);

/** Sets *@crc to that of all that can be read. Returns whether that was the whole file. */
bool fd_crc32(int fd, uint32_t *crc);

/** Returns a file in memory that holds @data, to be read from its start; or -1 and errno. */
int fd_open_copy(const void *data, size_t size);

/** The path by which the kernel knows @fd, which the caller frees; or NULL. */
char *fd_path(int fd);

/** Returns the file at the path that @format gives, which the caller frees; or NULL. */
char *file_text(const char *format, ...) G_GNUC_PRINTF(1, 2);
