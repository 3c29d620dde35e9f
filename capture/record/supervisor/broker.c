#include "capture/record/supervisor/broker.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/os/file.h"
#include "capture/record/supervisor/routes.h"
#include "capture/record/supervisor/waiting.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

#define BUILD_ID_FOLDER "/usr/lib/debug/.build-id"

static int refuse(int cause)
{
	errno = cause;
	return -1;
}

static void set_text(struct reply *reply, const char *text)
{
	g_strlcpy(reply->text, text, sizeof(reply->text));
	reply->size = strlen(reply->text) + 1;
}

static void set_failure(struct reply *reply, const GError *error)
{
	reply->error = EIO;
	set_text(reply, error->message);
}

static void start(struct broker *broker, struct reply *reply)
{
	g_autoptr(GError) error = NULL;
	if (broker->started)
		return;
	meter_start(broker->meter);
	if (!broker->sampler->plan->options->target.command) {
		broker->sampler->type->start(broker->sampler);
	} else if (!broker->launch->pid || !launch_release(broker->launch, &error)) {
		if (error)
			set_failure(reply, error);
		return;
	}
	broker->started = clock_now();
}

static int create_archive(struct broker *broker, struct reply *reply)
{
	g_autoptr(GError) error = NULL;
	const char *path;
	if (broker->shelf.options->is_store)
		return refuse(reply->error = EINVAL);
	int fd = shelf_create(&broker->shelf, &path, &error);
	if (fd < 0)
		set_failure(reply, error);
	else
		set_text(reply, path);
	return fd;
}

static int serve_store(struct broker *broker, const struct request *request, struct reply *reply)
{
	g_autoptr(GError) error = NULL;
	if (!broker->shelf.options->is_store)
		return refuse(reply->error = EINVAL);
	if (broker->keeper ||
	    (broker->keeper = storekeeper_new(broker->shelf.options, broker->feedback, &error)))
		return storekeeper_answer(broker->keeper, request, reply, broker->started);
	set_failure(reply, error);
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
static int open_jit(struct broker *broker, const struct view *view, const struct request *request,
		    struct reply *reply)
{
	roster_describe(broker->roster, request->pid, reply);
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

static int open_in_view(struct broker *broker, const struct request *request, struct reply *reply)
{
	// A JIT may have changed its root or user since it last mapped a file.
	int64_t since = request->kind == REQUEST_OPEN_JIT ? clock_now() : 0;
	struct view *view = request->kind == REQUEST_OPEN_NAMED && !request->pid
				    ? roster_find_view(broker->roster, request->view)
				    : roster_view_of(broker->roster, request->pid, since);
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
		 : request->kind == REQUEST_OPEN_JIT   ? open_jit(broker, view, request, reply)
						       : route_open(request->route, &place);
	int cause = errno;
	roster_put_view(broker->roster, view);
	errno = cause;
	return fd;
}

static int open_of_process(struct broker *broker, pid_t pid, const char *name)
{
	if (!roster_has(broker->roster, pid))
		return refuse(ESRCH);
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", task_find_live_thread(pid), name);
	return trusted_open(path);
}

/** With hidepid, /proc shows the worker no process but itself. */
static int open_threads(struct broker *broker, const struct request *request)
{
	if (!roster_has(broker->roster, request->pid))
		return refuse(ESRCH);
	g_autoptr(GArray) threads = tasks_read_threads(request->pid, request->tid);
	return fd_open_copy(threads->data, threads->len * sizeof(struct thread_stat));
}

static bool read_memory(struct broker *broker, const struct request *request, struct reply *reply)
{
	if (!roster_has(broker->roster, request->pid))
		return false;
	struct iovec ours = { reply->text, MIN(request->size, sizeof(reply->text)) };
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's
	struct iovec theirs = { (void *)(uintptr_t)request->start, ours.iov_len };
	ssize_t size =
		process_vm_readv(task_find_live_thread(request->pid), &ours, 1, &theirs, 1, 0);
	reply->size = MAX(size, 0);
	return true;
}

static int open_requested(struct broker *broker, const struct request *request, struct reply *reply)
{
	switch (request->kind) {
	case REQUEST_OPEN_MAPPED:
	case REQUEST_OPEN_NAMED:
	case REQUEST_OPEN_JIT:
		return open_in_view(broker, request, reply);
	case REQUEST_OPEN_MAPS:
		return open_of_process(broker, request->pid, "maps");
	case REQUEST_OPEN_ARGUMENTS:
		return open_of_process(broker, request->pid, "cmdline");
	case REQUEST_OPEN_MEMORY:
		return open_of_process(broker, request->pid, "mem");
	case REQUEST_OPEN_THREADS:
		return open_threads(broker, request);
	case REQUEST_OPEN_WAITS:
		return waiting_open_list(broker->sampler);
	case REQUEST_OPEN_SYSTEM:
		return open_system(broker->shelf.options, request->path);
	default:
		return refuse(EINVAL);
	}
}

/** Returns the descriptor that goes with the reply, or -1. */
static int answer(struct broker *broker, const struct request *request, struct reply *reply)
{
	int fd = -1;
	switch (request->kind) {
	case REQUEST_START:
		start(broker, reply);
		break;
	case REQUEST_HURRY:
		broker->is_hurried = true;
		break;
	case REQUEST_READ_METER:
		meter_read(broker->meter, reply);
		break;
	case REQUEST_CREATE_ARCHIVE:
		return create_archive(broker, reply);
	case REQUEST_STORE_DRAFT ... REQUEST_STORE_TIDY:
		return serve_store(broker, request, reply);
	case REQUEST_RETIRE_ARCHIVE:
		if (broker->started)
			shelf_retire(&broker->shelf);
		break;
	case REQUEST_KEEP_ARCHIVE:
	case REQUEST_NAME_ARCHIVE:
		shelf_note_samples(&broker->shelf, request->kind == REQUEST_NAME_ARCHIVE);
		break;
	case REQUEST_DESCRIBE:
		reply->error = roster_describe(broker->roster, request->pid, reply) ? 0 : ESRCH;
		break;
	case REQUEST_WAITING_THREAD:
		if (!roster_has(broker->roster, request->pid) ||
		    !waiting_describe(broker->sampler, request, reply))
			reply->error = ESRCH;
		break;
	case REQUEST_READ_MEMORY:
		reply->error = read_memory(broker, request, reply) ? 0 : ESRCH;
		break;
	case REQUEST_HOLD_VIEW:
	case REQUEST_RELEASE_VIEW:
		roster_hold_view(broker->roster, request->view, request->kind == REQUEST_HOLD_VIEW);
		break;
	default:
		fd = open_requested(broker, request, reply);
		reply->error = fd < 0 ? errno : 0;
	}
	return fd;
}

static void *run(void *data)
{
	struct broker *broker = data;
	g_autofree struct reply *reply = g_new(struct reply, 1);
	struct request request;
	while (channel_receive(broker->channel, &request, sizeof(request), NULL) ==
	       sizeof(request)) {
		request.path[sizeof(request.path) - 1] = '\0';
		memset(reply, 0, REPLY_HEADER_SIZE);
		AUTO_CLOSE int fd = answer(broker, &request, reply);
		channel_send(broker->channel, reply, REPLY_HEADER_SIZE + reply->size, fd);
	}
	return NULL;
}

void broker_start(struct broker *broker)
{
	broker->shelf.options = broker->sampler->plan->options;
	broker->thread = g_thread_new("opar-broker", run, broker);
}

void broker_stop(struct broker *broker)
{
	shutdown(broker->channel, SHUT_RDWR);
	g_thread_join(broker->thread);
	if (broker->keeper)
		storekeeper_free(g_steal_pointer(&broker->keeper), broker->started);
}
