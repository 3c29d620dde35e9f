// A view is the file system as some processes see it: their root, and their right to its files.
// It outlives them, so a container's files can be had after it has ended.
#pragma once

#include "capture/record/privileges.h"

struct view {
	char *key; // equal for equal views
	int root;
	int mounts; // the mount namespace, which would be taken apart with its last process
	struct credentials credentials;

	// The process had gone before it was looked at, so this is how it or its parent was
	// earlier. It may have given up privileges since.
	bool is_guess;

	// For the roster.
	uint32_t id;
	unsigned nr_users, nr_holds;
	struct view *basis; // of a guess: the view that it copies, and is a user of
};

/** The view of thread @tid, whose "status" file is given. NULL if it has gone or is hidden. */
struct view *view_observe(pid_t tid, const char *status);

/** A copy of @view that is marked as a guess. */
struct view *view_guess(const struct view *view);
void view_free(struct view *view);

// Each of these returns a descriptor of a regular file, or -1 with errno set. None opens a device
// or a FIFO, or waits for a lease.

enum name_origin {
	NAME_FROM_KERNEL, // the path of a mapping, which holds no symbolic link
	NAME_OF_JIT_FILE, // which must not be a symbolic link itself
	NAME_FROM_FILE,	  // a debug link, a source: any text that the target likes
};

/** Opens @path inside the view's root, with its credentials. */
int view_open(const struct view *view, const char *path, enum name_origin origin);

/** Likewise, but inside our own root. */
int view_open_here(const struct view *view, const char *path, enum name_origin origin);

/** The view for the names in @fd. A guess gives way to its basis if that user alone wrote them. */
const struct view *view_for_file(const struct view *view, int fd);

/** Opens a path that no target chose, with our own credentials. */
int trusted_open(const char *path);
