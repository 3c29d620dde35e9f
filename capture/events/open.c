// Opening events, and turning the kernel's bare error numbers into causes and remedies.
#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "capture/events/pmu.h"
#include "capture/kernel/features.h"

enum {
	TRIAL_PERIOD = 1000 * 1000
};

struct request {
	const struct kernel_event *event;
	const struct perf_event_attr *attr;
	pid_t pid;
	int cpu;
	unsigned long flags;
};

static bool is_denial(int cause)
{
	return cause == EACCES || cause == EPERM;
}

static bool is_for_task(const struct request *request)
{
	return request->pid >= 0 && !(request->flags & PERF_FLAG_PID_CGROUP);
}

static char *explain_denial(const struct request *request)
{
	const char *what = "profiling";
	int needed = 2;
	if (!is_for_task(request)) {
		what = "watching whole CPUs or a cgroup";
		needed = 0;
	} else if (!request->attr->exclude_kernel) {
		what = request->event->kernel_only ? "an event that happens in the kernel"
						   : "kernel mode";
		needed = 1;
	}
	long paranoid = kernel_features()->paranoid;
	if (paranoid == LONG_MIN)
		paranoid = needed;
	if (paranoid > needed && geteuid() != 0)
		return g_strdup_printf(
			"kernel.perf_event_paranoid is %ld, which forbids %s. Run as root or with "
			"CAP_PERFMON, or lower it: sysctl kernel.perf_event_paranoid=%d",
			paranoid, what, needed);
	if (is_for_task(request) && request->pid > 0 && geteuid() != 0)
		return g_strdup_printf("process %d is another user's, or is protected. Run as root "
				       "or with CAP_PERFMON",
				       request->pid);
	return g_strdup_printf(
		"permission denied, with kernel.perf_event_paranoid at %ld. A container needs "
		"CAP_PERFMON and a seccomp profile that allows perf_event_open",
		paranoid);
}

static char *explain_absence(const struct request *request)
{
	g_autoptr(GPtrArray) pmus = pmus_read();
	if (request->flags & PERF_FLAG_PID_CGROUP)
		return g_strdup("the cgroup has gone, or lacks the perf_event controller");
	if (!kernel_event_is_hardware(request->event))
		return g_strdup("this kernel does not have the event");
	if (!pmus_count_cores(pmus))
		return g_strdup("this machine has no hardware counters, as is usual for a virtual "
				"one. cpu-clock works everywhere; `opar events` lists the others");
	if (request->event->nr_parts > 1)
		return g_strdup("one kind of core lacks the event. Name a PMU that has it, as in "
				"PMU/EVENT/");
	return g_strdup("this CPU does not have the event; `opar events` lists those that it has");
}

static char *explain_rejection(const struct request *request, int cause)
{
	const struct perf_event_attr *attr = request->attr;
	unsigned long long most = kernel_features()->max_sample_rate;
	if (attr->freq && attr->sample_freq > most)
		return g_strdup_printf("%llu Hz is more than kernel.perf_event_max_sample_rate, "
				       "which is %llu",
				       (unsigned long long)attr->sample_freq, most);
	if (attr->precise_ip)
		return g_strdup("the CPU cannot give it that precision; try fewer p, or P");
	if (attr->sample_period && kernel_event_is_hardware(request->event))
		return g_strdup_printf("the kernel cannot sample it so (%s); `opar events` shows "
				       "which events can only be counted",
				       g_strerror(cause));
	if (attr->exclude_user || attr->exclude_kernel)
		return g_strdup_printf("%s; its PMU may not tell user mode from kernel mode",
				       g_strerror(cause));
	return g_strdup_printf("the kernel rejects %s: %s", request->event->config,
			       g_strerror(cause));
}

static char *explain(const struct request *request, int cause)
{
	struct rlimit limit = { 0 };
	switch (cause) {
	case EACCES:
	case EPERM:
		return explain_denial(request);
	case ENOENT:
	case ENXIO:
		return explain_absence(request);
	case EINVAL:
	case EOPNOTSUPP:
		return explain_rejection(request, cause);
	case EMFILE:
		getrlimit(RLIMIT_NOFILE, &limit);
		return g_strdup_printf("the limit of %llu open files is too low, since each event "
				       "takes a descriptor for each thread and CPU. Raise it with "
				       "ulimit -n",
				       (unsigned long long)limit.rlim_cur);
	case ESRCH:
		return g_strdup_printf("process or thread %d does not exist", request->pid);
	case ENODEV:
		return g_strdup_printf("CPU %d is offline, or lacks the event", request->cpu);
	case EBUSY:
		return g_strdup("another program has the PMU to itself");
	case EOVERFLOW:
		return g_strdup("the stack depth is more than kernel.perf_event_max_stack");
	case ENOSYS:
		return g_strdup("this kernel or sandbox has no perf_event_open");
	default:
		return g_strdup(g_strerror(cause));
	}
}

int kernel_event_open(const struct kernel_event *event, const struct perf_event_attr *attr,
		      pid_t pid, int cpu, unsigned long flags, GError **error)
{
	int fd, cause;
	do {
		// The kernel writes to the attributes if it dislikes their size.
		struct perf_event_attr copy = *attr;
		fd = (int)syscall(SYS_perf_event_open, &copy, pid, cpu, -1,
				  flags | PERF_FLAG_FD_CLOEXEC);
		cause = errno;
	} while (fd < 0 && cause == EMFILE && fd_raise_limit());

	if (fd < 0 && error) {
		g_autofree char *why =
			explain(&(struct request){ event, attr, pid, cpu, flags }, cause);
		enum error_code code = is_denial(cause)			   ? ERROR_DENIED
				       : cause == ENOENT || cause == ESRCH ? ERROR_NOT_FOUND
									   : ERROR_SYSTEM;
		fail(error, code, "cannot open %s: %s", event->name, why);
	}
	errno = cause;
	return fd;
}

/** Returns 0, or the error number. */
static int try_part(const struct kernel_event *event, const struct event_part *part,
		    enum event_use use, GError **error)
{
	struct perf_event_attr attr = part->attr;
	attr.disabled = true;
	attr.sample_period = use == EVENT_FOR_SAMPLING ? TRIAL_PERIOD : 0;
	int cpu = part->cpus ? g_array_index(part->cpus, int, 0) : -1;
	AUTO_CLOSE int fd = kernel_event_open(event, &attr, part->shared ? -1 : 0, cpu, 0, error);
	return fd < 0 ? errno : 0;
}

static int try_precisions(const struct kernel_event *event, struct event_part *part,
			  enum event_use use, GError **error)
{
	while (event->most_precise && part->attr.precise_ip) {
		int cause = try_part(event, part, use, NULL);
		if (!cause || is_denial(cause))
			break;
		part->attr.precise_ip--;
	}
	return try_part(event, part, use, error);
}

static bool settle_part(struct kernel_event *event, struct event_part *part, enum event_use use,
			GError **error)
{
	g_autoptr(GError) refusal = NULL;
	int cause = try_precisions(event, part, use, error ? &refusal : NULL);
	if (is_denial(cause) && !part->attr.exclude_kernel && !part->shared &&
	    !event->wants_kernel && !event->kernel_only) {
		struct event_part narrowed = *part;
		narrowed.attr.exclude_kernel = narrowed.attr.exclude_hv = true;
		g_autoptr(GError) second = NULL;
		cause = try_precisions(event, &narrowed, use, error ? &second : NULL);
		if (!cause) {
			*part = narrowed;
			event->kernel_denied = true;
		} else if (cause != EINVAL) {
			// EINVAL says that the PMU has no modes: the privilege is what is lacking.
			g_clear_error(&refusal);
			refusal = g_steal_pointer(&second);
		}
	}
	if (cause && refusal)
		g_propagate_error(error, g_steal_pointer(&refusal));
	return !cause;
}

bool kernel_event_settle(struct kernel_event *event, enum event_use use, GError **error)
{
	if (use == EVENT_FOR_SAMPLING && event->parts[0].shared)
		return fail(error, ERROR_USAGE,
			    "%s belongs to no thread, so it cannot be sampled. `opar count -a` "
			    "counts it",
			    event->name);
	for (unsigned i = 0; i < event->nr_parts; i++) {
		// Precision is a property of samples, and x86 refuses it without them.
		if (use == EVENT_FOR_COUNTING)
			event->parts[i].attr.precise_ip = 0;
		if (!settle_part(event, &event->parts[i], use, error))
			return false;
	}
	kernel_event_describe(event);
	return true;
}
