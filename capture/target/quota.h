// The limits that cgroups, of either version, set on a process's CPU time.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct limited_cgroup {
	char *folder;
	char *path; // as /proc/PID/cgroup has it
};

/** Returns those of @pid's cgroup and the ones above it that have a quota, or NULL if it has gone.
 */
GPtrArray *quota_list_limited(pid_t pid);

/** The nanoseconds for which the cgroup at @folder has been throttled, on all CPUs together. */
bool quota_read_throttled(const char *folder, uint64_t *throttled);
