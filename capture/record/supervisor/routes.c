#include "capture/record/supervisor/routes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "capture/target/tasks.h"

static const char *own_path;
static int own_file;

void route_set_own_file(const char *path, int fd)
{
	own_path = path;
	own_file = fd;
}

static int open_map_file(pid_t tid, const struct mapped_place *place)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/map_files", tid);
	g_autofree char *exact = g_strdup_printf("%s/%" PRIx64 "-%" PRIx64, folder, place->start,
						 place->start + place->size);
	int fd = trusted_open(exact);
	if (fd >= 0 || errno != ENOENT)
		return fd;
	// The mapping may have been split or joined since.
	g_autoptr(GDir) ranges = g_dir_open(folder, 0, NULL);
	for (const char *range; ranges && (range = g_dir_read_name(ranges));) {
		char *dash;
		if (g_ascii_strtoull(range, &dash, 16) <= place->start &&
		    place->start < g_ascii_strtoull(dash + 1, NULL, 16)) {
			g_autofree char *path = g_build_filename(folder, range, NULL);
			return trusted_open(path);
		}
	}
	errno = ENOENT;
	return -1;
}

static int open_executable(pid_t tid, const struct mapped_place *place)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", tid);
	g_autofree char *path = g_file_read_link(link, NULL);
	if (path && g_str_has_prefix(path, place->path))
		return trusted_open(link);
	errno = ENOENT;
	return -1;
}

int route_open(enum route route, const struct mapped_place *place)
{
	switch (route) {
	case ROUTE_MAP_FILES:
		return open_map_file(task_find_live_thread(place->pid), place);
	case ROUTE_EXE:
		return open_executable(task_find_live_thread(place->pid), place);
	case ROUTE_TARGET_PATH:
		return view_open(place->view, place->path, NAME_FROM_KERNEL);
	case ROUTE_OUR_PATH:
		if (own_path && g_str_has_prefix(place->path, own_path))
			return fcntl(own_file, F_DUPFD_CLOEXEC, 0);
		return view_open_here(place->view, place->path, NAME_FROM_KERNEL);
	default:
		errno = EINVAL;
		return -1;
	}
}
