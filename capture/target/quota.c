#include "capture/target/quota.h"

#include <string.h>

#include "base/os/file.h"
#include "capture/target/target.h"
#include "capture/target/tasks.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/** Without one, the first has "max" and the second -1. */
static bool has_quota(const char *folder)
{
	g_autofree char *limit =
		file_text("%s/cpu.max", folder) ?: file_text("%s/cpu.cfs_quota_us", folder);
	return limit && g_ascii_isdigit(*limit);
}

static void limited_cgroup_free(struct limited_cgroup *cgroup)
{
	g_free(cgroup->folder);
	g_free(cgroup->path);
	g_free(cgroup);
}

GPtrArray *quota_list_limited(pid_t pid)
{
	bool is_old;
	g_autofree char *path = cgroup_of_controller(pid, "cpu", &is_old);
	// A process that has exited is shown in the root.
	if (task_has_exited(pid))
		return NULL;
	GPtrArray *cgroups = g_ptr_array_new_with_free_func((GDestroyNotify)limited_cgroup_free);
	const char *mount = is_old ? CGROUP_ROOT "/cpu" : CGROUP_ROOT;
	if (!path || *path != '/' || strstr(path, "/.."))
		return cgroups;
	// In a container the root is the container's own cgroup, which may have a quota.
	for (;; *strrchr(path, '/') = '\0') {
		g_autofree char *folder = g_strconcat(mount, path, NULL);
		if (!g_str_equal(path, "/") && has_quota(folder)) {
			struct limited_cgroup cgroup = { g_steal_pointer(&folder),
							 g_strdup(*path ? path : "/") };
			g_ptr_array_add(cgroups, g_memdup2(&cgroup, sizeof(cgroup)));
		}
		if (!*path)
			return cgroups;
	}
}

bool quota_read_throttled(const char *folder, uint64_t *throttled)
{
	g_autofree char *text = file_text("%s/cpu.stat", folder);
	const char *micros = text ? strstr(text, "\nthrottled_usec ") : NULL;
	const char *line = micros ?: text ? strstr(text, "\nthrottled_time ") : NULL;
	if (line)
		*throttled = g_ascii_strtoull(strchr(line, ' '), NULL, 10) * (micros ? 1000 : 1);
	return line;
}
