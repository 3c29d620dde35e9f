// Giving up privileges: the worker for good, and the supervisor for the opening of one file.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/** In a range that distributions leave unused. A target that runs as "nobody" cannot signal it. */
#define UNPRIVILEGED_ID 65533

/** What decides whether a file may be opened. */
struct credentials {
	uid_t uid;
	gid_t gid;
	GArray *groups;	       // of gid_t, or NULL
	uint32_t capabilities; // the first 32. Only those that override file modes are used.
};

/** Gives up all of the calling thread's. Returns false with errno set. */
bool privileges_drop_capabilities(void);

/** Leaves this single-threaded process without root, capabilities, exec or the network. */
bool privileges_drop(GError **error);

/**
 * Returns what @open_file returns, and its errno, having called it with no more right to files than
 * @credentials give. Other threads are not affected.
 */
int privileges_open_as(const struct credentials *credentials, int (*open_file)(const void *what),
		       const void *what);
