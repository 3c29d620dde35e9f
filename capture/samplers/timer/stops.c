// What the tracer does when a thread stops or ends.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/samplers/timer/privileged.h"
#include "capture/samplers/timer/snapshot.h"
#include "capture/samplers/timer/timeouts.h"
#include "capture/samplers/timer/tracer.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

#define CALL_STOP (SIGTRAP | 0x80)
#define WAKING_TIME 20000  // nanoseconds from preempting a thread until we read the clock
#define STOPS_AT_ONCE 64   // before the timer gets its turn
#define MOST_INHERITED 4   // periods of other threads' time that a sample may stand for
#define SURPLUS_SHARE 4	   // a sample takes one part in so many of what is still unclaimed
#define MOST_BEQUEATHED 16 // periods. A longer unsampled time stays with its thread.

static void tell(struct tracer *tracer, struct timer_record record, const char *text)
{
	exchange_put_text(tracer->tracees.exchange, record, text);
}

/**
 * A thread's first sample stands for a whole period like any other, though the thread has run for
 * less. The rest comes from the ends of earlier threads, so brief ones get their share.
 */
static int64_t inherit_time(struct tracer *tracer, int64_t own)
{
	int64_t period = tracer->setup->period;
	int64_t share = CLAMP(period - own, 0, tracer->unclaimed);
	share = MIN(share + (tracer->unclaimed - share) / SURPLUS_SHARE, MOST_INHERITED * period);
	tracer->unclaimed -= share;
	return share;
}

static void put_sample(struct tracer *tracer, struct tracee *tracee, struct timer_record *sample)
{
	int64_t own = tracee->cpu_time - tracee->sampled_time;
	sample->sample.weight = own + (tracee->has_sample ? 0 : inherit_time(tracer, own));
	tracer->tracees.exchange->traced_time += own;
	tracee->sampled_time = tracee->cpu_time;
	tracee->has_sample = true;
	if (sample->sample.weight > 0)
		exchange_put(tracer->tracees.exchange, sample, sample->bytes);
}

static struct timer_record *take_snapshot(struct tracer *tracer, const struct tracee *tracee,
					  const struct registers *registers)
{
	snapshot_take(tracer->tracees.exchange, tracee, registers, tracer->setup->stack_size,
		      tracer->sample);
	return tracer->sample;
}

/** Either a new thread's first stop or its parent's may come first. */
static struct tracee *meet(struct tracer *tracer, pid_t tid)
{
	struct tracee *tracee = tracees_find(&tracer->tracees, tid);
	g_autofree char *status = tracee ? NULL : task_read(tid, "status", NULL);
	if (tracee || tracer_in_status(status) != getpid())
		return tracee;
	pid_t pid = (pid_t)text_number_after(status, "\nTgid:", 10);
	pid_t parent_pid = pid == tid ? (pid_t)text_number_after(status, "\nPPid:", 10) : pid;
	const struct tracee *parent = tracees_find(&tracer->tracees, parent_pid);
	if (parent && !parent->process->code) // which tells the child's program
		snapshot_code(tracer->tracees.exchange, parent);
	tell(tracer, (struct timer_record){ .kind = TASK_FORK, pid, tid, .parent_pid = parent_pid },
	     "");
	return tracees_add(&tracer->tracees, pid, tid);
}

static void forget(struct tracer *tracer, struct tracee *tracee)
{
	tell(tracer, (struct timer_record){ .kind = TASK_EXIT, tracee->process->pid, tracee->tid },
	     "");
	tracees_remove(&tracer->tracees, tracee);
}

static void on_end(struct tracer *tracer, struct tracee *tracee)
{
	tracee_read_time(&tracer->tracees, tracee, clock_now());
	int64_t rest = tracer->is_sampling ? tracee->cpu_time - tracee->sampled_time : 0;
	if (tracee->is_asked && tracee->last_state) {
		put_sample(tracer, tracee, tracee->last_state);
	} else if (rest > MOST_BEQUEATHED * tracer->setup->period) {
		put_sample(tracer, tracee, take_snapshot(tracer, tracee, NULL));
	} else {
		tracer->unclaimed += rest;
		tracer->tracees.exchange->traced_time += rest;
	}
	forget(tracer, tracee);
}

/** A thread that calls exec takes the place and the number of the main one. */
static struct tracee *succeed(struct tracer *tracer, pid_t pid, struct tracee *former)
{
	struct tracee *main_thread = tracees_find(&tracer->tracees, pid);
	if (main_thread)
		tracees_remove(&tracer->tracees, main_thread);
	struct tracee *tracee = tracees_add(&tracer->tracees, pid, pid);
	tracee->cpu_time = former->cpu_time;
	tracee->sampled_time = former->sampled_time;
	tracees_remove(&tracer->tracees, former);
	return tracee;
}

/** Returns NULL if the process is not traced any more. */
static struct tracee *on_exec(struct tracer *tracer, pid_t pid, pid_t former_tid)
{
	struct tracee *tracee = tracees_find(&tracer->tracees, former_tid);
	if (!tracee)
		tracee = tracees_add(&tracer->tracees, pid, former_tid);
	if (former_tid != pid)
		tracee = succeed(tracer, pid, tracee);
	g_clear_pointer(&tracee->process->code, g_array_unref);
	if (!tracer->is_sampling && tracer->setup->awaits_exec) {
		tracer->is_sampling = true;
		tracee_read_time(&tracer->tracees, tracee, clock_now());
		tracee->sampled_time = tracee->cpu_time;
	}
	struct task_stat stat = { 0 };
	task_read_stat(pid, &stat);
	g_strlcpy(tracee->name, stat.name, sizeof(tracee->name));
	tell(tracer, (struct timer_record){ .kind = TASK_EXEC, pid, pid }, stat.name);
	tracee_read_state(&tracer->tracees, tracee);
	if (!privileged_is_deprived(pid))
		return tracee;

	bool is_released = privileged_release(pid);
	g_autofree char *note = g_strdup_printf(
		is_released ? "%s is set-uid or has capabilities, so it and its children are not "
			      "sampled; that needs root"
			    : "%s runs without its set-uid rights or capabilities, because the "
			      "timer sampler traces it; record as root",
		stat.name);
	tell(tracer, (struct timer_record){ .kind = TASK_NOTHING }, note);
	if (is_released)
		forget(tracer, tracee);
	return is_released ? NULL : tracee;
}

static void on_call_stop(struct tracer *tracer, struct tracee *tracee, struct registers *registers)
{
	tracee->is_in_call = !tracee->is_in_call;
	if (tracee->mend.state) {
		mend_step(&tracee->mend, tracee->tid, registers, tracer->is_out_of_patience);
	} else if (tracee->is_in_call) {
		tracee->call = registers->call;
		tracee->call_began = clock_now();
	} else if (MUST_WATCH_CALLS) {
		registers->call = tracee->call;
		mend_begin(&tracee->mend, tracee->tid, registers, tracee->call_began);
	}
}

/** A traced thread is woken even by a signal that it ignores. */
static void on_signal(struct tracee *tracee, const struct registers *registers, int number,
		      int64_t began)
{
	if (!MUST_WATCH_CALLS)
		mend_begin(&tracee->mend, tracee->tid, registers, began);
	if (tracee->mend.state && !thread_ignores(tracee->tid, number))
		mend_cancel(&tracee->mend, tracee->tid);
}

/** Reads the thread's time, and returns the latest at which its present call can have begun. */
static int64_t catch_up(struct tracer *tracer, struct tracee *tracee)
{
	int64_t now = clock_now(), changed_at = tracee->changed_at;
	uint64_t nr_turns = tracee->nr_turns;
	bool was_asleep = !tracee->is_runnable;
	tracee_read_time(&tracer->tracees, tracee, now);
	tracee_set_idle(tracee, false);
	tracee->is_runnable = true;
	return was_asleep && tracee->nr_turns == nr_turns + 1 ? changed_at : now;
}

/**
 * A sleeper's timer has slack, so it tends to fire with ours. The thread has then waited for a CPU
 * just as long as one that we have preempted.
 */
static bool was_woken_with_us(const struct tracee *tracee, const struct registers *registers)
{
	if (tracee->nr_turns == tracee->turns_when_asked || registers->is_32_bit ||
	    (MUST_WATCH_CALLS ? !tracee->is_in_call : registers->call.number == NO_CALL))
		return false;
	return call_has_timed_out(MUST_WATCH_CALLS ? &tracee->call : &registers->call,
				  registers->result);
}

/**
 * /proc does not tell a running thread from one that waits for a CPU, and that one is at the call
 * in which it was woken or gave way. The wait is added up when it ends, so by now it shows.
 */
static bool was_running(const struct tracee *tracee, const struct registers *registers)
{
	if (tracee->queued_time - tracee->queued_when_asked >
	    clock_now() - tracee->asked_at + WAKING_TIME)
		return false;
	return !registers ||
	       (!was_woken_with_us(tracee, registers) &&
		(registers->call.number == NO_CALL || !result_is_interruption(registers->result)));
}

static void sample_if_asked(struct tracer *tracer, struct tracee *tracee,
			    const struct registers *registers)
{
	if (tracee->is_asked && was_running(tracee, registers))
		put_sample(tracer, tracee, take_snapshot(tracer, tracee, registers));
	tracee->is_asked = false;
}

/** Any stop uses up an interruption, so one that came before the call's start is made again. */
static void cut_transfer_short(struct tracee *tracee)
{
	mend_cancel(&tracee->mend, tracee->tid);
	if (tracee->mend.state)
		trace_request(PTRACE_INTERRUPT, tracee->tid, 0);
}

static void on_stop(struct tracer *tracer, pid_t tid, int number, int event)
{
	// After an exec, which may have changed its number, a thread obeys only once waited for.
	if (event == PTRACE_EVENT_EXEC)
		waitid(P_PID, tid, &(siginfo_t){ 0 }, WSTOPPED | WNOHANG | __WALL);
	unsigned long message = 0;
	if (event && event != PTRACE_EVENT_STOP)
		ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
	struct tracee *tracee = event == PTRACE_EVENT_EXEC ? on_exec(tracer, tid, (pid_t)message)
							   : meet(tracer, tid);
	bool is_signal = !event && number != CALL_STOP;
	if (!tracee) {
		trace_request(PTRACE_DETACH, tid, is_signal ? number : 0);
		return;
	}
	int64_t began = catch_up(tracer, tracee);
	struct registers registers;
	bool is_read = registers_read(tid, &registers);
	sample_if_asked(tracer, tracee, is_read ? &registers : NULL);
	if (is_signal && number == SIGURG && tracer->setup->has_heap && thread_ignores(tid, SIGURG))
		snapshot_code(tracer->tracees.exchange, tracee);
	if (event || is_signal) { // all other events are in the midst of a call
		tracee->is_in_call = event && event != PTRACE_EVENT_STOP;
		tracee->call.number = NO_CALL;
	}

	if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK ||
	    event == PTRACE_EVENT_CLONE) {
		meet(tracer, (pid_t)message);
	} else if (event == PTRACE_EVENT_STOP && number != SIGTRAP) {
		// Job control has stopped it, which cuts a call short, and may outlast us.
		mend_cancel(&tracee->mend, tid);
		trace_request(PTRACE_LISTEN, tid, 0);
		return;
	} else if (event == PTRACE_EVENT_EXIT && is_read && tracer->is_sampling) {
		// Freeing its memory takes time, in which it cannot be stopped any more.
		const struct timer_record *state = take_snapshot(tracer, tracee, &registers);
		g_free(tracee->last_state);
		tracee->last_state = g_memdup2(state, sizeof(*state) + state->nr_bytes);
	} else if (event == PTRACE_EVENT_STOP && is_read && !MUST_WATCH_CALLS) {
		mend_begin(&tracee->mend, tid, &registers, began);
	} else if (is_signal && is_read) {
		on_signal(tracee, &registers, number, began);
	} else if (!event && is_read) {
		on_call_stop(tracer, tracee, &registers);
	}
	if (tracer->is_out_of_patience && tracee->mend.done)
		cut_transfer_short(tracee);
	if (tracee->mend.deadline)
		g_hash_table_add(tracer->deadlines, GINT_TO_POINTER(tid));
	trace_request(tracee->mend.state || MUST_WATCH_CALLS ? PTRACE_SYSCALL : PTRACE_CONT, tid,
		      is_signal ? number : 0);
}

/** Returns whether any of those that @type and @tid select had stopped or ended. */
static bool handle_one(struct tracer *tracer, idtype_t type, pid_t tid)
{
	// An ended thread's time can be read only until it is waited for. And should we be killed,
	// a signal that was not waited for is still delivered.
	siginfo_t info = { 0 };
	if (waitid(type, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) || !info.si_pid)
		return false;
	if (info.si_code == CLD_TRAPPED) {
		on_stop(tracer, info.si_pid, info.si_status & 0xff, info.si_status >> 8);
		return true;
	}
	struct tracee *tracee = tracees_find(&tracer->tracees, info.si_pid);
	if (tracee)
		on_end(tracer, tracee);
	waitpid(info.si_pid, NULL, WNOHANG | __WALL);
	return true;
}

void stops_handle(struct tracer *tracer, pid_t first)
{
	// Asking for any makes the kernel go through all, for which this one need not wait.
	if (first)
		handle_one(tracer, P_PID, first);
	for (int i = 0; i < STOPS_AT_ONCE; i++)
		if (!handle_one(tracer, P_ALL, 0))
			return;
	(void)raise(SIGCHLD); // so that the rest is not forgotten
}
