// The tracer's timer: at each tick it asks the threads that are running to stop.
#include "capture/samplers/timer/tracer.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/target/clock.h"

#define MICROSECOND ((int64_t)1000)
#define IDLE_AFTER (100 * MILLISECOND)
#define PATIENCE SECOND // on leaving, for transfers that are being mended

// Between searches of a process's idle threads, as multiples of the time that one takes.
#define PAUSE_WITH_CAUSE 100
#define PAUSE_OTHERWISE 2000

#define LATENESS (150 * MICROSECOND) // more than a timer's own
#define MOST_RETRIES 4
#define SHORTEST_SLICE (100 * MICROSECOND)

/** On a CPU that the target uses too, the timer must preempt it and not wait for its next call. */
static void ask_for_promptness(void)
{
	prctl(PR_SET_TIMERSLACK, 1UL);
	if (!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		return;
	// Since Linux 6.12 anyone may ask for short slices, which come sooner.
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t niceness;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = { sizeof(attr), SCHED_OTHER, .niceness = nice(0), .runtime = SHORTEST_SLICE };
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void look_at(struct tracer *tracer, struct tracee *tracee, int64_t now)
{
	if (!tracee_read_time(&tracer->tracees, tracee, now)) {
		if (!tracee->is_idle && now - tracee->changed_at > IDLE_AFTER)
			tracee_set_idle(tracee, true);
		return;
	}
	if (tracee->is_idle)
		tracee_set_idle(tracee, false);
	tracee_read_state(&tracer->tracees, tracee);
	if (!tracee->is_runnable)
		tracee->changed_at = clock_now(); // its call may have begun during this tick
	if (!tracee->is_runnable || tracee->is_asked)
		return;
	tracee->is_asked = trace_request(PTRACE_INTERRUPT, tracee->tid, 0);
	tracer->nr_asked++;
	tracee->asked_at = now;
	tracee->turns_when_asked = tracee->nr_turns;
	tracee->queued_when_asked = tracee->queued_time;
}

static void look_at_all(struct tracer *tracer, GQueue *threads, int64_t now)
{
	for (GList *link = threads->head, *next; link; link = next) {
		next = link->next;
		look_at(tracer, link->data, now);
	}
}

/** Idle threads cost nothing, until their process's clock shows that one of them has run. */
static void look_at_process(struct tracer *tracer, struct traced_process *process, int64_t now)
{
	struct timespec clock = { 0 };
	bool has_idle = process->idle.length && !clock_gettime(process->clock, &clock);
	look_at_all(tracer, &process->awake, now);
	int64_t used = clock_nanoseconds(clock);
	int64_t pause = used > process->explained ? PAUSE_WITH_CAUSE : PAUSE_OTHERWISE;
	if (!has_idle || now - process->searched < pause * process->search_cost)
		return;
	int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
	look_at_all(tracer, &process->idle, now);
	process->search_cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
	process->searched = now;
	process->explained = MAX(process->explained, used);
}

static void start_sampling(struct tracer *tracer, int64_t now)
{
	GHashTableIter threads;
	g_hash_table_iter_init(&threads, tracer->tracees.threads);
	for (struct tracee *tracee; g_hash_table_iter_next(&threads, NULL, (void **)&tracee);) {
		tracee_read_time(&tracer->tracees, tracee, now);
		tracee_read_state(&tracer->tracees, tracee);
		tracee->sampled_time = tracee->cpu_time;
	}
	tracer->is_sampling = true;
}

static void tick(struct tracer *tracer, int64_t now)
{
	if (!tracer->is_sampling) {
		if (tracer->setup->exchange->should_sample)
			start_sampling(tracer, now);
		return;
	}
	GHashTableIter processes;
	g_hash_table_iter_init(&processes, tracer->tracees.processes);
	for (void *process; g_hash_table_iter_next(&processes, NULL, &process);)
		look_at_process(tracer, process, now);
}

/** Ends the waits that were made again and whose time is up. Returns when the next one's is. */
static int64_t enforce_deadlines(struct tracer *tracer, int64_t now)
{
	int64_t next = INT64_MAX;
	GHashTableIter tids;
	g_hash_table_iter_init(&tids, tracer->deadlines);
	for (void *tid; g_hash_table_iter_next(&tids, &tid, NULL);) {
		const struct tracee *tracee = tracees_find(&tracer->tracees, GPOINTER_TO_INT(tid));
		int64_t deadline = tracee ? tracee->mend.deadline : 0;
		if (deadline > now) {
			next = MIN(next, deadline);
			continue;
		}
		if (deadline && tracee->mend.state == MEND_INSIDE)
			trace_request(PTRACE_INTERRUPT, tracee->tid, 0);
		g_hash_table_iter_remove(&tids);
	}
	return next;
}

/** Handles what stops until @time or a signal. Returns the signal's number, or -1. */
static int await(struct tracer *tracer, int64_t time)
{
	sigset_t wanted;
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGCHLD);
	sigaddset(&wanted, SIGTERM);
	int64_t now = clock_now(), deadline = enforce_deadlines(tracer, now);
	int64_t left = MAX(MIN(time, deadline) - now, 0);
	siginfo_t info;
	int number =
		sigtimedwait(&wanted, &info, &(struct timespec){ left / SECOND, left % SECOND });
	if (number == SIGCHLD)
		stops_handle(tracer, info.si_pid);
	return number;
}

/** By chance, so that the ticks cannot keep step with the program. */
static int64_t about(int64_t time)
{
	return (int64_t)((double)time * g_random_double_range(0.5, 1.5));
}

static void sample_until_end(struct tracer *tracer)
{
	int64_t period = tracer->setup->period, next = clock_now();
	for (unsigned nr_retries = 0; g_hash_table_size(tracer->tracees.threads);) {
		int number = await(tracer, next);
		if (number == SIGTERM)
			return;
		int64_t now = clock_now();
		if (now < next)
			continue;
		// Late, we may have got the CPU just because the target made a system call.
		if ((now - next > LATENESS || number == SIGCHLD) && nr_retries++ < MOST_RETRIES) {
			next = now + about(period / MOST_RETRIES);
			continue;
		}
		nr_retries = 0;
		tracer->nr_asked = 0;
		tick(tracer, now);
		int64_t pause = MAX(period, tracer->nr_asked * SECOND / LIMIT_FREQUENCY);
		next = MAX(next, now - period / 4) + about(pause);
	}
}

static gboolean needs_tracer(void *tid, void *value, void *user)
{
	const struct tracee *tracee = value;
	const struct mend *mend = &tracee->mend;
	// A wait whose time is up has been interrupted for that, and would end with EINTR.
	bool is_due = mend->state == MEND_INSIDE && mend->deadline && mend->deadline <= clock_now();
	return (tracee->is_asked && !tracee->last_state) || mend->done || is_due;
}

static void settle(struct tracer *tracer)
{
	int64_t end = clock_now() + PATIENCE;
	stops_handle(tracer, 0);
	while (g_hash_table_find(tracer->tracees.threads, needs_tracer, NULL) && clock_now() < end)
		await(tracer, end);
}

/** Our exit lets go of all threads without waking any, so only unfinished business is awaited. */
static void leave(struct tracer *tracer)
{
	settle(tracer);
	tracer->is_out_of_patience = true;
	bool has_transfers = false;
	GHashTableIter threads;
	g_hash_table_iter_init(&threads, tracer->tracees.threads);
	for (struct tracee *tracee; g_hash_table_iter_next(&threads, NULL, (void **)&tracee);)
		if (tracee->mend.done)
			has_transfers |= trace_request(PTRACE_INTERRUPT, tracee->tid, 0);
	if (has_transfers)
		settle(tracer);
}

/** Neither the terminal's signals nor the end of a pipe may depend on us. */
static void stand_apart(void)
{
	prctl(PR_SET_NAME, "opar-timer");
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

void tracer_run(const struct tracer_setup *setup)
{
	stand_apart();
	struct exchange *exchange = setup->exchange;
	struct tracer tracer = { setup, .sample = g_malloc(timer_record_size(LIMIT_TIMER_BYTES)),
				 .deadlines = g_hash_table_new(NULL, NULL) };
	tracees_init(&tracer.tracees, exchange);
	GError *error = NULL;
	if (getppid() == setup->supervisor && attach_all(&tracer, &error)) {
		ask_for_promptness();
		exchange->is_ready = true;
		exchange_ring_bell(exchange);
		sample_until_end(&tracer);
		leave(&tracer);
	} else if (error) {
		g_strlcpy(exchange->error, error->message, sizeof(exchange->error));
	}
	exchange->has_ended = true;
	exchange_ring_bell(exchange);
	_exit(EXIT_SUCCESS);
}
