// What is recorded or counted: a command, processes, a cgroup, a service or the whole machine.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/** Exactly one of command, pids, cgroup, unit, container, comm and all is set. */
struct target_options {
	char **command; // ends with NULL
	pid_t *pids;
	unsigned nr_pids;
	const char *cgroup;		     // a folder, or a path below the cgroup mount
	const char *unit, *container, *comm; // a service, as the user has named it
	bool all;
	const char *cpus; // such as "0,2-5"; NULL for all that are online
};

/** Whether it is one that comes and goes. */
static inline bool target_is_service(const struct target_options *target)
{
	return target->unit || target->container || target->comm;
}

/** The folder of the hierarchy that serves perf events, or NULL. */
const char *cgroup_find_root(void);

/** Opens a cgroup's folder for PERF_FLAG_PID_CGROUP. Returns a descriptor, or -1. */
int cgroup_open(const char *path, GError **error);

/**
 * The path of @pid in the hierarchy that has @controller, or NULL. The caller frees it. That is the
 * unified one, unless one that *@is_old has taken the controller.
 */
char *cgroup_of_controller(pid_t pid, const char *controller, bool *is_old);

/** Likewise of the cgroup that decides which events see @pid. */
char *cgroup_of_process(pid_t pid);

/** Adds @path/NAME to @paths for each cgroup just below @folder. */
void cgroup_add_children(GPtrArray *paths, const char *folder, const char *path);

/** Returns the processes, as pid_t, in the cgroup @folder itself. */
GArray *cgroup_list_members(const char *folder);

/** Returns the processes, as pid_t, in the cgroup @fd and those below it. */
GArray *cgroup_list_processes(int fd);
