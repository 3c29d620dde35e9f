// Taking a probe out waits for every CPU, several times. For a perf event that happens under one
// lock, so links are used where they work: they hold many probes, and can wait side by side.
#include "capture/samplers/heap/uprobes.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "capture/kernel/features.h"
#include "capture/target/tasks.h"

#define EVENT_TYPE_FILE "/sys/bus/event_source/devices/uprobe/type"
#define AT_RETURN 1 // in an event's config, and among a link's flags
#define MOST_CLOSERS 64

// From linux/bpf.h of 6.6.
#define LINK_CREATE 28
#define ATTACH_MANY_UPROBES 48

struct link_request {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, counter_offsets, cookies;
	uint32_t count, flags, pid, unused;
};

unsigned uprobes_attach_type(const GArray *processes)
{
	// A link finds a process's memory by way of its main thread.
	for (unsigned i = 0; i < processes->len; i++) {
		pid_t pid = g_array_index(processes, pid_t, i);
		if (task_has_exited(pid) && task_find_live_thread(pid))
			return 0;
	}
	// Until then a link's probes fired in only one thread of the process.
	return strverscmp(kernel_features()->system.release, "6.10") >= 0 ? ATTACH_MANY_UPROBES : 0;
}

static int open_link(const struct uprobe_places *places, const char *path, int program)
{
	struct link_request request = { program,
					.attach_type = ATTACH_MANY_UPROBES,
					.path = (uintptr_t)path,
					.offsets = (uintptr_t)places->offsets,
					.count = places->count,
					.flags = places->is_return ? AT_RETURN : 0,
					.pid = places->pid };
	return (int)syscall(SYS_bpf, LINK_CREATE, &request, sizeof(request));
}

/** The event of one thread fires in all that share its memory. */
static int open_event(const struct uprobe_places *places, const char *path, uint64_t offset,
		      int program)
{
	g_autofree char *type = file_text(EVENT_TYPE_FILE);
	if (!type) {
		errno = EOPNOTSUPP;
		return -1;
	}
	struct perf_event_attr attr = { .type = g_ascii_strtoull(type, NULL, 10),
					.size = sizeof(attr),
					.config = places->is_return ? AT_RETURN : 0,
					.config1 = (uintptr_t)path,
					.config2 = offset };
	pid_t tid = task_find_live_thread(places->pid) ?: places->pid;
	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) ? -1 : fd_steal(&fd);
}

bool uprobes_add(GArray *descriptors, const struct uprobe_places *places, int program,
		 GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", places->file);
	bool by_link = places->attach_type;
	for (uint32_t i = 0; i < places->count; i += by_link ? places->count : 1) {
		int fd = by_link ? open_link(places, path, program)
				 : open_event(places, path, places->offsets[i], program);
		if (fd < 0)
			return errno == ESRCH ||
			       fail_errno(error,
					  "cannot put uprobes on the allocator of process %d",
					  places->pid);
		g_array_append_val(descriptors, fd);
	}
	return true;
}

struct closing {
	const GArray *descriptors;
	int next;
};

static void *close_some(void *data)
{
	struct closing *closing = data;
	for (unsigned i; (i = g_atomic_int_add(&closing->next, 1)) < closing->descriptors->len;)
		close(g_array_index(closing->descriptors, int, i));
	return NULL;
}

void uprobes_close(const GArray *descriptors)
{
	struct closing closing = { descriptors };
	GThread *closers[MOST_CLOSERS];
	unsigned count = MIN(descriptors->len, MOST_CLOSERS);
	for (unsigned i = 0; i < count; i++)
		closers[i] = g_thread_try_new("opar-unprobe", close_some, &closing, NULL);
	close_some(&closing);
	for (unsigned i = 0; i < count; i++)
		if (closers[i])
			g_thread_join(closers[i]);
}
