// A cgroup for the target alone, below the one that it is in, and without controllers.
//
// An event that is inherited begins a whole period in every new task, so that brief tasks are never
// sampled, and the kernel drops it at the exec of a set-uid program. An event of a cgroup carries
// its period from one task to the next, outlives any exec, and sees no task outside.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct enclosure {
	int fd; // of its folder

	// Private.
	char *folder, *parent_folder;
	char *path, *parent_path; // as /proc/PID/cgroup has them
	pid_t keeper;		  // a process that removes the cgroup if ours is killed
	int lifeline;
};

/**
 * Makes an empty one below the cgroup of @pid. Fails where a process that moved there would have
 * other limits, or see others. It forks, so call it before any thread is started.
 */
struct enclosure *enclosure_new(pid_t pid, GError **error);

/** Moves its processes back, and removes it. */
void enclosure_free(struct enclosure *enclosure);
typedef struct enclosure Enclosure;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Enclosure, enclosure_free)

/** For a forked child: closes its descriptors. */
void enclosure_disown(struct enclosure *enclosure);

/** Moves in the processes @pids and their descendants. All must come from the parent cgroup. */
bool enclosure_admit_families(const struct enclosure *enclosure, const pid_t *pids,
			      unsigned nr_pids, GError **error);

/** Likewise for one process that has no children. */
bool enclosure_admit(const struct enclosure *enclosure, pid_t pid, GError **error);

/** Whether @pid is known to be in some cgroup outside. */
bool enclosure_lacks(const struct enclosure *enclosure, pid_t pid);

/** Cuts the name of this process's enclosure from the end of a cgroup's @path. */
void enclosure_hide(char *path);
