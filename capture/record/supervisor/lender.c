#include "capture/record/supervisor/lender.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "capture/record/supervisor/routes.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

#define BUILD_ID_FOLDER "/usr/lib/debug/.build-id"

static int refuse(int cause)
{
	errno = cause;
	return -1;
}

/** Whether @path is @place or lies below it, without climbing out again. */
static bool is_within(const char *path, const char *place)
{
	if (!place || !*place || !g_str_has_prefix(path, place))
		return false;
	const char *rest = path + strlen(place);
	return !*rest || ((*rest == '/' || rest[-1] == '/') && !strstr(rest - 1, "/../"));
}

static int open_system(const struct record_options *options, const char *path)
{
	static const char *const places[] = {
		"/proc/kallsyms",    "/proc/modules", "/sys/module",
		"/sys/kernel/notes", "/lib/modules",  "/usr/lib/debug"
	};
	bool allowed = is_within(path, options->vmlinux) ||
		       (g_str_has_prefix(path, "/boot/vmlinux-") && is_within(path, "/boot"));
	for (unsigned i = 0; i < G_N_ELEMENTS(places); i++)
		allowed |= is_within(path, places[i]);
	for (char **place = options->debug_dirs; place && *place; place++)
		allowed |= is_within(path, *place);
	return allowed ? trusted_open(path) : refuse(EACCES);
}

static int open_named(const struct view *view, const char *path)
{
	int fd = view_open(view, path, NAME_FROM_FILE);
	// The host may have the debug package of what runs in a container or a chroot.
	if (fd < 0 && is_within(path, BUILD_ID_FOLDER))
		return view_open_here(view, path, NAME_FROM_FILE);
	return fd;
}

/** The folder is only a name, which is looked up in the view like any other of the target's. */
static int open_from_folder(const struct view *view, pid_t pid, const char *path)
{
	pid_t tid = task_find_live_thread(pid);
	g_autofree char *root = task_read_link(tid, "root"), *folder = task_read_link(tid, "cwd");
	if (!folder || !is_within(folder, root))
		return refuse(ENOENT);
	g_autofree char *whole = g_build_filename("/", folder + strlen(root), path, NULL);
	return view_open(view, whole, NAME_FROM_FILE);
}

/** Anyone may write to /tmp, and an earlier process with the same pid may have. */
static int open_jit(struct roster *roster, const struct view *view, const struct request *request,
		    struct reply *reply)
{
	roster_describe(roster, request->pid, reply);
	reply->size = 0;
	g_autofree char *map =
		g_strdup_printf("/tmp/perf-%u.map", reply->namespace_pid ? reply->namespace_pid
									 : (uint32_t)request->pid);
	AUTO_CLOSE int fd = view_open(view, *request->path ? request->path : map, NAME_OF_JIT_FILE);
	struct stat info;
	if (fd < 0 || fstat(fd, &info))
		return -1;
	if (info.st_uid != view->credentials.uid && info.st_uid != 0)
		return refuse(EPERM);
	if (clock_nanoseconds(info.st_mtim) + SECOND <
	    clock_to_wall(CLOCK_BOOTTIME, reply->start_time))
		return refuse(ESTALE);
	return fd_steal(&fd);
}

static int open_in_view(struct roster *roster, const struct request *request, struct reply *reply)
{
	// A JIT may have changed its root or user since it last mapped a file.
	int64_t since = request->kind == REQUEST_OPEN_JIT ? clock_now() : 0;
	struct view *view = request->kind == REQUEST_OPEN_NAMED && !request->pid
				    ? roster_find_view(roster, request->view)
				    : roster_view_of(roster, request->pid, since);
	if (!view)
		return refuse(ESRCH);
	reply->view = view->id;
	reply->view_is_guess = view->is_guess;
	struct mapped_place place = { request->pid, request->start, request->size, request->path,
				      view };
	bool is_relative =
		request->kind == REQUEST_OPEN_NAMED && request->pid && *request->path != '/';
	int fd = is_relative ? open_from_folder(view, request->pid, request->path)
		 : request->kind == REQUEST_OPEN_NAMED ? open_named(view, request->path)
		 : request->kind == REQUEST_OPEN_JIT   ? open_jit(roster, view, request, reply)
						       : route_open(request->route, &place);
	int cause = errno;
	roster_put_view(roster, view);
	errno = cause;
	return fd;
}

static int open_of_process(struct roster *roster, pid_t pid, const char *name)
{
	if (!roster_has(roster, pid))
		return refuse(ESRCH);
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", task_find_live_thread(pid), name);
	return trusted_open(path);
}

/** With hidepid, /proc shows the worker no process but itself. */
static int open_threads(struct roster *roster, pid_t pid)
{
	if (!roster_has(roster, pid))
		return refuse(ESRCH);
	g_autoptr(GArray) threads = tasks_read_threads(pid);
	return fd_open_copy(threads->data, threads->len * sizeof(struct thread_stat));
}

static bool read_memory(struct roster *roster, const struct request *request, struct reply *reply)
{
	if (!roster_has(roster, request->pid))
		return false;
	reply->size = task_read_memory(task_find_live_thread(request->pid), request->start,
				       reply->text, MIN(request->size, sizeof(reply->text)));
	return true;
}

int lender_answer(struct roster *roster, const struct record_options *options,
		  const struct request *request, struct reply *reply)
{
	int fd;
	switch (request->kind) {
	case REQUEST_DESCRIBE:
		reply->error = roster_describe(roster, request->pid, reply) ? 0 : ESRCH;
		return -1;
	case REQUEST_READ_MEMORY:
		reply->error = read_memory(roster, request, reply) ? 0 : ESRCH;
		return -1;
	case REQUEST_HOLD_VIEW:
	case REQUEST_RELEASE_VIEW:
		roster_hold_view(roster, request->view, request->kind == REQUEST_HOLD_VIEW);
		return -1;
	case REQUEST_OPEN_MAPPED:
	case REQUEST_OPEN_NAMED:
	case REQUEST_OPEN_JIT:
		fd = open_in_view(roster, request, reply);
		break;
	case REQUEST_OPEN_MAPS:
		fd = open_of_process(roster, request->pid, "maps");
		break;
	case REQUEST_OPEN_ARGUMENTS:
		fd = open_of_process(roster, request->pid, "cmdline");
		break;
	case REQUEST_OPEN_MEMORY:
		fd = open_of_process(roster, request->pid, "mem");
		break;
	case REQUEST_OPEN_THREADS:
		fd = open_threads(roster, request->pid);
		break;
	case REQUEST_OPEN_SYSTEM:
		fd = open_system(options, request->path);
		break;
	default:
		fd = refuse(EINVAL);
	}
	reply->error = fd < 0 ? errno : 0;
	return fd;
}
