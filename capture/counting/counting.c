// A counting run in time: its start, its intervals and what ends it.
#include "capture/counting/counting.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "capture/counting/counters.h"
#include "capture/target/clock.h"
#include "capture/target/launch.h"
#include "capture/target/tasks.h"

#define LIVENESS_INTERVAL (SECOND / 20)

struct run {
	const struct counting_options *options;
	count_reading_fn on_reading;
	void *data;
	struct feedback *feedback;

	struct counters *counters;
	struct launch *launch;
	int wait_status;
	sigset_t signals;
	int signal_fd;
	int64_t start;	   // on the monotonic clock
	int64_t last_read; // since the start
};

double count_percent_running(const struct count *count)
{
	return count->enabled ? 100 * ((double)count->running / (double)count->enabled) : 100;
}

GPtrArray *counting_default_events(bool whole_cpus, struct feedback *feedback, GError **error)
{
	const char *const names[] = {
		whole_cpus ? "cpu-clock" : "task-clock",
		"context-switches",
		"cpu-migrations",
		"page-faults",
		"cycles",
		"instructions",
		"branches",
		"branch-misses",
	};
	g_autoptr(GPtrArray) events = kernel_event_list_new();
	for (unsigned i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autoptr(GError) cause = NULL;
		g_autoptr(KernelEvent) event = kernel_event_parse(names[i], &cause);
		if (event && kernel_event_settle(event, EVENT_FOR_COUNTING, &cause)) {
			g_ptr_array_add(events, g_steal_pointer(&event));
		} else if (i == 0) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return NULL;
		} else if (cause->code == ERROR_DENIED) {
			feedback_note(feedback, "%s is left out: it needs more privilege",
				      names[i]);
		}
	}
	return g_steal_pointer(&events);
}

static void note_caveats(const GPtrArray *events, struct feedback *feedback)
{
	for (unsigned i = 0; i < events->len; i++) {
		const struct kernel_event *event = events->pdata[i];
		const struct perf_event_attr *attr = &event->parts[0].attr;
		if (event->kernel_denied && !kernel_event_is_clock(event))
			feedback_note(feedback,
				      "only user mode is counted; for the kernel too, run "
				      "as root or set kernel.perf_event_paranoid to 1");
		if (!event->kernel_denied && kernel_event_is_clock(event) &&
		    (attr->exclude_kernel || attr->exclude_user))
			feedback_note(feedback,
				      "%s counts both modes: a clock tells them apart "
				      "only when it is sampled",
				      event->name);
	}
}

/** Sleeps for @time, or without end if it is negative. Returns whether a signal said to stop. */
static bool sleep_until_signal(struct run *run, int64_t time)
{
	siginfo_t info;
	struct timespec timeout = { time / SECOND, time % SECOND };
	int number = sigtimedwait(&run->signals, &info, time < 0 ? NULL : &timeout);
	pid_t command = run->launch->pid;
	if (command && waitpid(command, &run->wait_status, WNOHANG) == command)
		run->launch->pid = 0;
	if (number < 0 || number == SIGCHLD)
		return false;
	launch_pass_signal(run->launch->pid, number, info.si_code);
	return true;
}

/** Likewise, but follows the target meanwhile, and may return early. */
static bool sleep_watchfully(struct run *run, int64_t time)
{
	g_autoptr(GArray) fds = g_array_new(false, false, sizeof(struct pollfd));
	g_array_append_vals(fds, &(struct pollfd){ run->signal_fd, POLLIN }, 1);
	counters_list_fds(run->counters, fds);
	struct timespec timeout = { time / SECOND, time % SECOND };
	ppoll((struct pollfd *)fds->data, fds->len, &timeout, NULL);
	counters_follow(run->counters, run->feedback);
	return sleep_until_signal(run, 0);
}

static bool process_is_alive(pid_t pid)
{
	if (!task_has_exited(pid))
		return true;
	g_autoptr(GArray) threads = tasks_list_threads(pid);
	return threads->len > 1;
}

static bool target_is_alive(const struct run *run)
{
	const struct counting_options *options = run->options;
	for (unsigned i = 0; i < options->target.nr_pids; i++)
		if (process_is_alive(options->target.pids[i]))
			return true;
	for (unsigned i = 0; i < options->nr_tids; i++)
		if (!task_has_exited(options->tids[i]))
			return true;
	return run->launch->pid || options->target.all || options->target.cgroup;
}

/** Reads the counters, and reports them if there are intervals. */
static bool end_interval(struct run *run, GError **error)
{
	struct count_reading reading = { .start = run->last_read };
	run->last_read = clock_now() - run->start;
	reading.duration = run->last_read - reading.start;
	if (!counters_read(run->counters, error))
		return false;
	if (!run->options->interval)
		return true;
	counters_sum(run->counters, &reading);
	return run->on_reading(&reading, run->data, error);
}

static bool count_until_end(struct run *run, GError **error)
{
	const struct counting_options *options = run->options;
	int64_t end = options->duration ? options->duration : INT64_MAX;
	int64_t next = options->interval ? options->interval : INT64_MAX;
	int64_t longest_sleep =
		options->target.nr_pids || options->nr_tids ? LIVENESS_INTERVAL : INT32_MAX;

	for (bool stop = false; !stop && target_is_alive(run);) {
		int64_t now = clock_now() - run->start;
		if (now >= end)
			break;
		if (now < next) {
			int64_t wanted = MIN(next, end) - now;
			stop = sleep_watchfully(run, MIN(wanted, longest_sleep));
			continue;
		}
		if (!end_interval(run, error))
			return false;
		// After a delay, intervals go on from the next multiple instead of catching up.
		next = (now / options->interval + 1) * options->interval;
		stop = sleep_watchfully(run, 0);
	}

	counters_follow(run->counters, run->feedback);
	counters_enable(run->counters, false);
	if (!end_interval(run, error))
		return false;
	struct count_reading total = { .duration = run->last_read, .is_total = true };
	counters_sum(run->counters, &total);
	return run->on_reading(&total, run->data, error);
}

static bool start_and_count(struct run *run, GError **error)
{
	run->start = clock_now();
	if (!run->launch->pid)
		counters_enable(run->counters, true);
	else if (!launch_release(run->launch, error))
		return false;

	bool counted = count_until_end(run, error);
	while (run->launch->pid)
		sleep_until_signal(run, -1);
	return counted;
}

bool counting_run(const struct counting_options *options, count_reading_fn on_reading, void *data,
		  struct feedback *feedback, int *wait_status, GError **error)
{
	// A thread stands for its process, which may outlive it.
	g_autoptr(GArray) pids =
		tasks_find_processes(options->target.pids, options->target.nr_pids, error);
	if (!pids)
		return false;
	struct counting_options of_processes = *options;
	of_processes.target.pids = (pid_t *)pids->data;

	char **command = options->target.command;
	g_auto(Launch) launch = { 0 };
	if (command && !launch_hold(&launch, command, options->output_to_stderr, error))
		return false;

	struct run run = { &of_processes, on_reading, data, feedback, .launch = &launch };
	sigset_t before;
	launch_take_signals(&run.signals, &before);

	AUTO_CLOSE int signal_fd = run.signal_fd = signalfd(-1, &run.signals, SFD_CLOEXEC);
	if (signal_fd < 0)
		fail_errno(error, "cannot handle signals");
	g_autoptr(Counters) counters =
		signal_fd < 0 ? NULL : counters_open(run.options, launch.pid, feedback, error);
	run.counters = counters;
	if (counters)
		note_caveats(options->events, feedback);
	bool counted = counters && start_and_count(&run, error);
	*wait_status = run.wait_status;

	// A second Ctrl-C that is still pending must not cost the result.
	while (sigtimedwait(&run.signals, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	sigprocmask(SIG_SETMASK, &before, NULL);
	return counted;
}
