// What is recorded or counted: a command, processes, a cgroup or the whole machine.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/** Exactly one of command, pids, cgroup and all is set. */
struct target_options {
	char **command; // ends with NULL
	pid_t *pids;
	unsigned nr_pids;
	const char *cgroup; // a folder, or a path below the cgroup mount
	bool all;
	const char *cpus; // such as "0,2-5"; NULL for all that are online
};

/** Opens a cgroup's folder for PERF_FLAG_PID_CGROUP. Returns a descriptor, or -1. */
int cgroup_open(const char *path, GError **error);

/** The path of the cgroup that decides which events see @pid, or NULL. The caller frees it. */
char *cgroup_of_process(pid_t pid);

/** Returns the processes, as pid_t, in the cgroup @folder itself. */
GArray *cgroup_list_members(const char *folder);

/** Returns the processes, as pid_t, in the cgroup @fd and those below it. */
GArray *cgroup_list_processes(int fd);
