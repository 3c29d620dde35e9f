// Watches counted tasks for the exec at which the kernel drops their counters.
#pragma once

#include "capture/target/lookout.h"

struct watch {
	struct lookout lookout;

	// Private.
	struct kernel_event *tracker;
	GArray *cpus, *rings, *fds;
};

struct watch *watch_new(GError **error);
void watch_free(struct watch *watch);
typedef struct watch Watch;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)

/** A thread that has gone is no failure. */
bool watch_add_thread(struct watch *watch, pid_t tid, bool with_descendants, GError **error);

/** Adds a struct pollfd to @fds for each ring. When one is readable, there may be news. */
void watch_list_fds(const struct watch *watch, GArray *fds);

/** Appends the struct sighting of each process that has lost its counters to @all. */
void watch_take_dropped(struct watch *watch, GArray *all);
