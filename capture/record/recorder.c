// The supervisor's main thread: it sets a recording up, drains the sampler, and decides when to
// stop. protocol.h says how the work is divided.
#include "capture/record/recorder.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "capture/record/supervisor/broker.h"
#include "capture/record/supervisor/outlet.h"
#include "capture/record/worker/worker.h"
#include "capture/samplers/heap/heap.h"
#include "capture/target/clock.h"
#include "capture/target/escape.h"
#include "capture/target/tasks.h"

#define QUICK_TICK (15 * MILLISECOND) // a runtime's memory changes, and goes at its exit
#define TICK (100 * MILLISECOND) // the longest that records wait for the worker to hear of them
#define PATIENCE (2 * SECOND)	 // after a signal, until another abandons the archive as it is

struct recorder {
	const struct record_options *options;
	struct feedback *feedback;
	struct plan plan;
	struct launch launch;
	struct sampler *sampler;
	struct heap_sampler *heap; // or NULL
	struct broker broker;
	struct outlet outlet;

	struct common_memory *common;
	size_t common_size;
	int notices, signals;
	sigset_t old_mask;

	pid_t worker, command; // 0 once they have been waited for
	int worker_status, command_status;
	bool lacks_service; // it never ran
	int64_t signalled;  // when we were first asked to stop, or 0
};

static void *share_memory(size_t size, GError **error)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (memory != MAP_FAILED)
		return memory;
	fail_errno(error, "cannot allocate the recorder's buffers");
	return NULL;
}

/** Only after the command has been forked, so that it inherits none of this. */
static bool take_over_process(struct recorder *recorder, GError **error)
{
	fd_raise_limit();
	sigset_t handled;
	launch_take_signals(&handled, NULL);
	sigaddset(&handled, SIGUSR1);
	sigprocmask(SIG_BLOCK, &handled, NULL);
	(void)signal(SIGUSR1, SIG_IGN); // for when it is no longer blocked
	recorder->signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
	return recorder->signals >= 0 || fail_errno(error, "cannot handle signals");
}

static bool start_worker(struct recorder *recorder, GError **error)
{
	recorder->common_size =
		sizeof(struct common_memory) +
		(size_t)recorder->sampler->nr_blocks * recorder->sampler->block_size;
	recorder->common = share_memory(recorder->common_size, error);
	struct worker_setup setup = { .sampler = recorder->sampler,
				      .heap = recorder->heap,
				      .feedback = recorder->feedback,
				      .common = recorder->common,
				      .supervisor = getpid(),
				      .notices = -1,
				      .requests = -1 };
	bool connected = recorder->common &&
			 channel_create(&recorder->notices, &setup.notices, error) &&
			 channel_create(&recorder->broker.channel, &setup.requests, error);
	pid_t worker = connected ? fork() : -1;
	if (worker == 0) {
		fd_clear(&recorder->notices);
		fd_clear(&recorder->broker.channel);
		fd_clear(&recorder->signals);
		if (recorder->launch.pid)
			fd_clear(&recorder->launch.gate);
		recorder->sampler->type->disown(recorder->sampler);
		if (recorder->heap)
			heap_sampler_detach(recorder->heap);
		worker_run(&setup);
	}
	fd_clear(&setup.notices);
	fd_clear(&setup.requests);
	recorder->worker = MAX(worker, 0);
	return connected && (worker > 0 || fail_errno(error, "cannot start the recorder's worker"));
}

/** The broker comes last, since with it the worker begins the archive and the command. */
static bool start_threads(struct recorder *recorder, GError **error)
{
	recorder->outlet.common = recorder->common;
	outlet_init(&recorder->outlet, recorder->notices, recorder->sampler->nr_blocks,
		    recorder->sampler->block_size);
	recorder->sampler->outlet = &recorder->outlet;

	struct roster *roster = roster_new(recorder->options->arguments);
	const GArray *processes = recorder->sampler->processes;
	for (unsigned i = 0; i < processes->len; i++)
		roster_add(roster, g_array_index(processes, pid_t, i));
	recorder->broker.roster = roster;
	recorder->broker.sampler = recorder->sampler;
	recorder->broker.launch = &recorder->launch;
	recorder->broker.meter = meter_new(recorder->sampler, recorder->command, recorder->worker);
	recorder->outlet.pinner =
		pinner_new(roster, recorder->broker.meter, recorder->notices, error);
	if (!recorder->outlet.pinner || !broker_start(&recorder->broker, error)) {
		kill(recorder->worker, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(recorder->worker, NULL, 0));
		g_clear_pointer(&recorder->outlet.pinner, pinner_free);
		roster_free(roster);
		outlet_clear(&recorder->outlet);
		return false;
	}
	setpriority(PRIO_PROCESS, 0, URGENT_NICENESS);
	return true;
}

static void ask_for_rotation(struct recorder *recorder)
{
	if (options_rotate(recorder->options))
		recorder->common->rotation_asked = clock_now();
	else
		feedback_note(recorder->feedback,
			      "SIGUSR1 does nothing without --store or --rotate");
}

static void handle_signals(struct recorder *recorder)
{
	struct signalfd_siginfo info;
	while (read(recorder->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1)
			ask_for_rotation(recorder);
		if (info.ssi_signo == SIGCHLD || info.ssi_signo == SIGUSR1)
			continue;
		if (!recorder->signalled)
			recorder->signalled = clock_now();
		else if (recorder->worker && clock_now() - recorder->signalled > PATIENCE)
			(void)raise(SIGKILL); // a file system may be stuck, and our threads in it
		// A command that is still being held back ends before it begins.
		launch_pass_signal(recorder->command, (int)info.ssi_signo, info.ssi_code);
	}
	if (recorder->worker && waitpid(recorder->worker, &recorder->worker_status, WNOHANG) > 0)
		recorder->worker = 0;
	if (recorder->broker.started && recorder->command &&
	    meter_reap(recorder->broker.meter, recorder->command, &recorder->command_status))
		recorder->command = 0;
}

static bool is_out_of_sight(const struct recorder *recorder)
{
	const struct target_options *target = &recorder->options->target;
	for (unsigned i = 0; recorder->outlet.escapes & ESCAPES_MISSED && i < target->nr_pids; i++)
		if (task_find_live_thread(target->pids[i]))
			return true;
	return false;
}

static bool has_target_ended(struct recorder *recorder)
{
	const struct target_options *target = &recorder->options->target;
	if (target->command)
		return !recorder->command;
	return target->nr_pids && recorder->sampler->type->has_ended(recorder->sampler);
}

/** A worker that has failed leaves *@end as it is. */
static bool should_stop(struct recorder *recorder, enum record_end *end)
{
	int64_t duration = recorder->options->duration;
	int64_t started = recorder->broker.started;
	if (!started)
		return !recorder->worker;
	recorder->sampler->has_started = true;
	if (recorder->common->outcome.is_full)
		*end = RECORD_END_SIZE;
	else if (recorder->signalled)
		*end = RECORD_END_SIGNAL;
	else if (duration && clock_now() - started >= duration)
		*end = RECORD_END_DURATION;
	else if (has_target_ended(recorder))
		*end = is_out_of_sight(recorder) ? RECORD_END_ESCAPE : RECORD_END_TARGET;
	else
		return !recorder->worker;
	return true;
}

static int milliseconds_until(const struct recorder *recorder, int64_t time)
{
	if (recorder->options->duration && recorder->broker.started)
		time = MIN(time, recorder->broker.started + recorder->options->duration);
	int64_t left = MIN(time, recorder->sampler->next_drain) - clock_now();
	return left > 0 ? (int)((left + MILLISECOND - 1) / MILLISECOND) : 0;
}

static enum record_end drain_until_end(struct recorder *recorder)
{
	g_autoptr(GArray) watched = g_array_new(false, false, sizeof(struct pollfd));
	g_array_append_vals(watched, &(struct pollfd){ recorder->signals, POLLIN }, 1);
	const GArray *descriptors = recorder->sampler->descriptors;
	for (unsigned i = 0; i < descriptors->len; i++)
		g_array_append_vals(
			watched, &(struct pollfd){ g_array_index(descriptors, int, i), POLLIN }, 1);
	struct pollfd *states = (struct pollfd *)watched->data;

	enum record_end end = RECORD_END_TARGET;
	for (int64_t next_tick = clock_now() + TICK; !should_stop(recorder, &end);) {
		// Asking whether the target has ended can swallow a wake-up, so this comes after.
		recorder->sampler->type->drain(recorder->sampler);
		int64_t now = clock_now(), next_drain = recorder->sampler->next_drain;
		int64_t tick = recorder->common->nr_hurried ? QUICK_TICK : TICK;
		// One that is early falls in step with the sampler, and so shares its wake-ups.
		bool is_tick =
			now >= next_tick || (next_drain > next_tick && next_drain <= now + tick);
		if (is_tick) {
			outlet_tick(&recorder->outlet, now);
			next_tick = now + tick;
		}
		poll(states, watched->len, milliseconds_until(recorder, next_tick));
		if (is_tick || states[0].revents)
			handle_signals(recorder);
	}
	return end;
}

static void await_signals(struct recorder *recorder, int milliseconds)
{
	poll(&(struct pollfd){ recorder->signals, POLLIN }, 1, milliseconds);
	handle_signals(recorder);
}

static void wait_for(struct recorder *recorder, const pid_t *child)
{
	handle_signals(recorder);
	while (*child)
		await_signals(recorder, -1);
}

// A command may ignore the signal, if only because whatever started us did.
static void tell_if_command_lingers(struct recorder *recorder)
{
	for (int64_t end = clock_now() + 2 * SECOND; recorder->command && clock_now() < end;)
		await_signals(recorder, TICK / MILLISECOND);
	if (recorder->command)
		feedback_note(recorder->feedback,
			      "recording has ended, but %s (pid %d) has outlived the signal; "
			      "waiting for it to exit",
			      recorder->options->target.command[0], recorder->command);
}

// Storing a large debug file may go on long after the target has ended.
static void wait_for_archive(struct recorder *recorder)
{
	for (handle_signals(recorder); recorder->worker;) {
		feedback_progress(recorder->feedback, "finishing the archive", 0, 1);
		await_signals(recorder, TICK / MILLISECOND);
	}
	feedback_progress(recorder->feedback, "finishing the archive", 1, 1);
}

static void finish(struct recorder *recorder)
{
	struct sampler *sampler = recorder->sampler;
	sampler->type->stop(sampler);
	sampler->has_started = false;
	if (recorder->heap)
		heap_sampler_stop(recorder->heap);
	struct notice end = { .kind = NOTICE_END, .time = clock_now() };
	meter_stop(recorder->broker.meter, end.time);
	while (!sampler->type->drain(sampler) && recorder->worker) {
		outlet_flush(&recorder->outlet);
		await_signals(recorder, TICK / MILLISECOND);
	}
	end.nr_lost = sampler->type->count_lost(sampler);
	outlet_flush(&recorder->outlet);
	pinner_forward(recorder->outlet.pinner, &end);
	if (recorder->heap)
		heap_sampler_detach(recorder->heap);
	wait_for_archive(recorder);

	shutdown(recorder->notices, SHUT_RDWR);
	outlet_clear(&recorder->outlet);
	pinner_free(recorder->outlet.pinner);
	broker_stop(&recorder->broker);
	roster_free(recorder->broker.roster);
	recorder->lacks_service = sampler->arrivals && !sampler->has_found_service;
	sampler->type->close(g_steal_pointer(&recorder->sampler),
			     recorder->common->outcome.result.nr_samples);
}

static bool take_outcome(const struct recorder *recorder, struct record_result *result,
			 GError **error)
{
	const struct outcome *outcome = &recorder->common->outcome;
	*result = outcome->result;
	if (*outcome->error)
		return fail(error, ERROR_SYSTEM, "%.*s", (int)sizeof(outcome->error),
			    outcome->error);
	if (!outcome->is_set || recorder->worker_status)
		return fail(error, ERROR_SYSTEM,
			    "the recorder's worker died with status %d; what it had written is "
			    "readable",
			    launch_exit_status(recorder->worker_status));
	const struct target_options *target = &recorder->options->target;
	return !recorder->lacks_service ||
	       fail(error, ERROR_NOT_FOUND, "%s did not run during the recording; check its name",
		    target->unit ?: target->comm ?: target->container);
}

static bool hold_command(struct recorder *recorder, GError **error)
{
	const struct record_options *options = recorder->options;
	bool output_to_stderr = path_is_standard_output(options->output);
	if (recorder->heap)
		return heap_sampler_launch(recorder->heap, &recorder->launch, output_to_stderr,
					   error);
	return launch_hold(&recorder->launch, options->target.command, output_to_stderr, error);
}

static bool run(struct recorder *recorder, struct record_result *result, GError **error)
{
	const struct record_options *options = recorder->options;
	if (options->heap_period &&
	    !(recorder->heap = heap_sampler_new(options, recorder->feedback, error)))
		return false;
	if (options->target.command && !hold_command(recorder, error))
		return false;
	recorder->command = recorder->launch.pid;
	if (!take_over_process(recorder, error) || !plan_init(&recorder->plan, options, error))
		return false;
	struct sampler *sampler = recorder->sampler = sampler_choose(&recorder->plan, error);
	if (!sampler ||
	    !sampler->type->open(sampler, recorder->command, recorder->feedback, error) ||
	    (recorder->heap && !recorder->command &&
	     !heap_sampler_attach(recorder->heap, sampler->processes, &recorder->plan, error)) ||
	    !start_worker(recorder, error) || !start_threads(recorder, error))
		return false;
	enum record_end end = drain_until_end(recorder);
	finish(recorder);
	g_autoptr(GError) failure = NULL;
	bool recorded = take_outcome(recorder, result, &failure);
	struct shelf *shelf = &recorder->broker.shelf;
	recorded &= shelf_close(shelf, recorder->broker.started, recorder->feedback,
				recorded ? &failure : NULL);
	result->holds_samples = shelf->holds_samples;
	result->is_discarded = shelf->is_discarded;

	if (recorder->command && recorder->broker.started) {
		if (end != RECORD_END_SIGNAL)
			feedback_note(recorder->feedback,
				      "%s; waiting for %s to exit (Ctrl-C ends it)",
				      recorded ? "the archive is finished" : failure->message,
				      options->target.command[0]);
		else
			tell_if_command_lingers(recorder);
		wait_for(recorder, &recorder->command);
	}
	if (!recorded)
		g_propagate_error(error, g_steal_pointer(&failure));
	result->end = end;
	result->missed_processes =
		recorder->outlet.missed_brief_tasks || recorder->outlet.escapes & ESCAPES_MISSED;
	result->wait_status = recorder->command_status;
	return recorded;
}

bool record(const struct record_options *options, struct feedback *feedback,
	    struct record_result *result, GError **error)
{
	struct recorder recorder = { .options = options,
				     .feedback = feedback,
				     .broker.channel = -1,
				     .broker.feedback = feedback,
				     .notices = -1,
				     .signals = -1,
				     .command_status = -1 };
	*result = (struct record_result){ .wait_status = -1 };
	sigprocmask(SIG_BLOCK, NULL, &recorder.old_mask);
	bool recorded = run(&recorder, result, error);

	g_clear_pointer(&recorder.broker.meter, meter_free);
	launch_clear(&recorder.launch);
	if (recorder.sampler)
		recorder.sampler->type->close(recorder.sampler, 0);
	heap_sampler_free(recorder.heap);
	plan_clear(&recorder.plan);
	if (recorder.common)
		munmap(recorder.common, recorder.common_size);
	fd_clear(&recorder.notices);
	fd_clear(&recorder.broker.channel);
	fd_clear(&recorder.signals);
	sigprocmask(SIG_SETMASK, &recorder.old_mask, NULL);
	return recorded;
}
