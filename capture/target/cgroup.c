#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/folder.h"
#include "capture/target/target.h"
#include "capture/target/tasks.h"

static int open_if_cgroup(const char *mount, const char *path)
{
	g_autofree char *full = g_build_filename(mount, path, NULL);
	AUTO_CLOSE int fd = open(full, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs info;
	if (fd < 0 || fstatfs(fd, &info) ||
	    (info.f_type != CGROUP2_SUPER_MAGIC && info.f_type != CGROUP_SUPER_MAGIC))
		return -1;
	return fd_steal(&fd);
}

static const char *const mounts[] = { "", "/sys/fs/cgroup/perf_event", "/sys/fs/cgroup",
				      "/sys/fs/cgroup/unified" };

const char *cgroup_find_root(void)
{
	for (unsigned i = 1; i < G_N_ELEMENTS(mounts); i++) {
		AUTO_CLOSE int fd = open_if_cgroup(mounts[i], "");
		if (fd >= 0)
			return mounts[i];
	}
	return NULL;
}

int cgroup_open(const char *path, GError **error)
{
	for (unsigned i = 0; *path && i < G_N_ELEMENTS(mounts); i++) {
		int fd = open_if_cgroup(mounts[i], path);
		if (fd >= 0)
			return fd;
	}
	fail(error, ERROR_NOT_FOUND,
	     "there is no cgroup '%s'; give its folder, or its path as /proc/PID/cgroup has it",
	     path);
	return -1;
}

/** Each line is NUMBER:CONTROLLERS:PATH, and that of the unified hierarchy names no controller. */
char *cgroup_of_controller(pid_t pid, const char *controller, bool *is_old)
{
	g_autofree char *text = task_read(pid, "cgroup", NULL);
	const char *path = NULL;
	*is_old = false;
	for (char *rest = text, *line; !*is_old && (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		const char *list = strsep(&line, ":");
		if (!line)
			continue;
		g_auto(GStrv) controllers = g_strsplit(list, ",", -1);
		*is_old = g_strv_contains((const char *const *)controllers, controller);
		if (*is_old || !*list)
			path = line;
	}
	return g_strndup(path, path ? strnlen(path, PATH_MAX) : 0);
}

char *cgroup_of_process(pid_t pid)
{
	bool is_old;
	return cgroup_of_controller(pid, "perf_event", &is_old);
}

static void add_members(GArray *pids, const char *folder)
{
	g_autofree char *text = file_text("%s/cgroup.procs", folder);
	for (char *at = text; at && g_ascii_isdigit(*at); at += strspn(at, "\n")) {
		pid_t pid = (pid_t)g_ascii_strtoll(at, &at, 10);
		if (pid) // 0 is a process of another PID namespace
			g_array_append_val(pids, pid);
	}
}

GArray *cgroup_list_members(const char *folder)
{
	GArray *pids = g_array_new(false, false, sizeof(pid_t));
	add_members(pids, folder);
	return pids;
}

void cgroup_add_children(GPtrArray *paths, const char *folder, const char *path)
{
	g_autoptr(GPtrArray) names = folder_list_marked(AT_FDCWD, folder);
	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		if (g_str_has_suffix(name, "/"))
			g_ptr_array_add(paths, g_strdup_printf("%s/%.*s", path,
							       (int)strlen(name) - 1, name));
	}
}

GArray *cgroup_list_processes(int fd)
{
	GArray *pids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(folders, g_strdup_printf("/proc/self/fd/%d", fd));
	for (unsigned i = 0; i < folders->len; i++) {
		const char *folder = folders->pdata[i];
		add_members(pids, folder);
		cgroup_add_children(folders, folder, folder);
	}
	return pids;
}
