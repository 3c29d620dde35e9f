// Opens names that someone else chose: debug links, .dwo files and sources. The recorder supplies
// an opener that resolves them inside the target's root, with the target's credentials.
#pragma once

#include <glib.h>
#include <stdint.h>

struct file_opener {
	/** Returns a descriptor for reading, or -1 with errno set. Must not block on a FIFO. */
	int (*open)(const char *path, void *user);
	void *user;
};

/** Opens this machine's paths with our own credentials. It never opens a device or a FIFO. */
extern const struct file_opener local_opener;

/** Returns a descriptor of a regular file, or -1 with errno set. A NULL @opener opens nothing. */
int file_opener_open(const struct file_opener *opener, const char *path);

/** Returns the bytes of the regular file @fd, or NULL if it has more than @limit. */
GBytes *file_read_all(int fd, uint64_t limit, GError **error);
