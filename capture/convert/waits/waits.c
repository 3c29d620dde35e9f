#include "capture/convert/waits/waits.h"

#include "archive/model/waiting.h"

// From the time of a report in the scheduler until the interrupt that it has held up.
#define REPORT_SHADOW 40000

// A thread may be woken while it is still on its way off its CPU, which is not seen.
#define LONGEST_SWITCH 100000

void waits_init(struct waits *waits, struct tasks *tasks, struct sample_writer *writer,
		struct kernel_code *kernel)
{
	*waits = (struct waits){ { tasks->provider, tasks->output, writer }, tasks };
	waits->writer.marked.entries = g_new(struct trace_entry, TRACE_CAPACITY);
	waits->roles.kernel = kernel;
	waits->locks = locks_new(tasks->provider);
}

void waits_clear(struct waits *waits)
{
	g_free(waits->writer.marked.entries);
	locks_free(waits->locks);
}

uint64_t waits_first_argument(const struct machine_state *registers)
{
	uint64_t value = 0;
	if (registers->architecture)
		machine_get(registers, registers->architecture->first_argument, &value);
	return value;
}

static void note_report(struct waits *waits, struct wait_site site)
{
	kernel_roles_trim(&waits->roles, site.trace);
	if (site.cpu >= 0)
		waits->reported[site.cpu % REPORT_CPUS] = site.time;
}

static void set_place(struct waits *waits, struct live_thread *thread, struct wait_site site)
{
	note_report(waits, site);
	bool has_lock = site.argument && kernel_roles_has_futex(&waits->roles, site.trace);
	wait_place_set(&thread->wait.place, site.trace,
		       has_lock ? locks_name(waits->locks, thread->process, site.argument) : NULL);
	thread->wait.lacks_stack = false;
	thread->wait.read_at = 0;
}

static void forget_place(struct wait *wait)
{
	wait->place = (struct wait_place){ .trace.entries = wait->place.trace.entries };
	wait->lacks_stack = true;
}

/** Neither the idle task nor the dead are waiting for anything. */
static bool open_wait(struct live_thread *thread, enum wait_kind kind, uint64_t time, int32_t cpu)
{
	struct wait *wait = &thread->wait;
	wait->is_open = !thread->has_exited && thread->tid > 0;
	wait->has_left = wait->is_counted = false;
	wait->period = 1;
	wait->kind = kind;
	wait->cpu = cpu;
	wait->began = wait->since = time;
	wait->read_at = 0;
	return wait->is_open;
}

/** The part of the thread's wait that has not been written, up to @time. */
static struct wait_part take_part(struct wait *wait, uint64_t time)
{
	struct wait_part part = { wait->kind,
				  wait->since,
				  MAX(time, wait->since),
				  .counts = !wait->is_counted,
				  .place = &wait->place,
				  .cpu = wait->cpu };
	wait->is_counted |= part.until > part.since;
	wait->since = part.until;
	return part;
}

/** Ends the wait's present kind at @time. Returns how long the wait has lasted. */
static int64_t finish_kind(struct waits *waits, struct live_thread *thread, uint64_t time,
			   bool may_share)
{
	struct wait *wait = &thread->wait;
	// What was read from outside after the thread had gone on is the stack of another wait.
	if (wait->read_at > time)
		forget_place(wait);
	bool is_whole = !wait->is_counted && (wait->since == wait->began || wait->kind);
	struct wait_part part = take_part(wait, time);
	part.ended_by = wait->ended_began == wait->began ? wait->ended_by : NULL;
	wait->kind = WAIT_RUNNABLE;
	wait->is_counted = false;
	if (may_share && is_whole && part.until - part.since < EVERY_WAIT_FROM) {
		wait_part_share(&waits->writer, thread, part);
	} else {
		if (may_share && wait->lacks_stack && waits->last_unsampled)
			wait_writer_remark(&waits->writer);
		wait_part_write(&waits->writer, thread, part);
	}
	return (int64_t)(part.until - wait->began);
}

void waits_begin(struct waits *waits, struct live_thread *thread, uint64_t period,
		 struct wait_site site)
{
	struct wait *wait = &thread->wait;
	// Two events may sample one switch.
	if (wait->is_open && !wait->has_left)
		period = MIN(period, wait->period);
	if (open_wait(thread, WAIT_BLOCKED, site.time, site.cpu))
		set_place(waits, thread, site);
	wait->period = MIN(period, UINT32_MAX);
}

void waits_switch_out(struct waits *waits, struct live_thread *thread, bool is_preempted,
		      uint64_t time, int32_t cpu)
{
	struct wait *wait = &thread->wait;
	// Without its sample, the wait's length is still known.
	if (!wait->is_open || wait->has_left) {
		if (open_wait(thread, WAIT_BLOCKED, time, cpu)) {
			waits->has_unsampled = true;
			waits->last_unsampled = time;
		}
		forget_place(wait);
	}
	if (wait->period > 1)
		waits->last_unsampled = time;
	wait->kind = is_preempted ? WAIT_RUNNABLE : WAIT_BLOCKED;
	wait->has_left = true;
}

void waits_switch_in(struct waits *waits, struct live_thread *thread, uint64_t time, int32_t cpu)
{
	struct wait *wait = &thread->wait;
	// A new thread has left no CPU, so its wait is of the one that it gets.
	if (wait->cpu == NUMBER_UNKNOWN)
		wait->cpu = cpu;
	// Only the target's own wake-ups are seen, and those only while switches are sampled.
	if (wait->is_open && wait->kind == WAIT_BLOCKED && waits->writer.wakers &&
	    waits->last_unsampled < wait->began && time - wait->began > LONGEST_SWITCH) {
		wait->ended_began = wait->began;
		g_strlcpy(wait->ended_by, ENDED_BY_OTHER, sizeof(wait->ended_by));
	}
	if (wait->is_open)
		finish_kind(waits, thread, time, true);
	wait->is_open = false;
}

static void place_at_birth(struct wait *wait)
{
	struct trace_entry mark = { MARK_NEW_THREAD, REALM_MARK };
	wait_place_set(&wait->place, &(struct trace){ &mark, 1 }, NULL);
	wait->lacks_stack = false;
}

void waits_note_birth(struct live_thread *thread, uint64_t time)
{
	open_wait(thread, WAIT_RUNNABLE, time, NUMBER_UNKNOWN);
	thread->wait.has_left = true;
	place_at_birth(&thread->wait);
}

/** A weight that is a wait's own length is left to be rounded as its times are. */
static int64_t weight_of(uint64_t weight, uint64_t since, uint64_t until)
{
	return weight > until - since ? (int64_t)weight : 0;
}

void waits_end(struct waits *waits, struct live_thread *thread, const struct wait_facts *facts,
	       struct wait_site site)
{
	struct wait *wait = &thread->wait;
	// A sample may have shown the thread running, a moment ahead of this report.
	bool is_known = wait->began == facts->since;
	if (!is_known)
		open_wait(thread, WAIT_BLOCKED, facts->since, facts->cpu);
	if (site.trace->len)
		set_place(waits, thread, site);
	else
		place_at_birth(wait);
	wait->is_open = false;
	if (is_known) {
		if (wait->kind == WAIT_BLOCKED)
			finish_kind(waits, thread, facts->woken, false);
		finish_kind(waits, thread, facts->until, false);
		return;
	}
	struct wait_part part = { WAIT_BLOCKED,
				  facts->since,
				  facts->woken,
				  weight_of(facts->blocked, facts->since, facts->woken),
				  true,
				  &wait->place,
				  wait->ended_began == facts->since ? wait->ended_by : NULL,
				  facts->cpu };
	if (facts->blocked)
		wait_part_write(&waits->writer, thread, part);
	part = (struct wait_part){ WAIT_RUNNABLE,
				   facts->woken,
				   facts->until,
				   weight_of(facts->runnable, facts->woken, facts->until),
				   true,
				   &wait->place,
				   .cpu = facts->cpu };
	if (facts->runnable)
		wait_part_write(&waits->writer, thread, part);
}

static void describe_waker(struct wait *wait, enum waker_kind kind, bool is_of_target,
			   const char *name)
{
	static const char *const words[] = { [WAKER_UNKNOWN] = ENDED_BY_UNKNOWN,
					     [WAKER_TASK] = ENDED_BY_THREAD,
					     [WAKER_EXIT] = ENDED_BY_EXIT,
					     [WAKER_TIMER] = ENDED_BY_TIMER,
					     [WAKER_INTERRUPT] = ENDED_BY_INTERRUPT };
	if (kind == WAKER_TASK && !is_of_target)
		g_snprintf(wait->ended_by, sizeof(wait->ended_by), ENDED_BY_OUTSIDER "%s%s",
			   *name ? " " : "", name);
	else
		g_strlcpy(wait->ended_by, words[kind], sizeof(wait->ended_by));
}

/**
 * The threads in a lock's queue hand it on to each other, but all were kept by the one that held it
 * ahead of them. Notes in @wait who kept it for most of the time from @since on, and returns that.
 */
static struct live_thread *find_holder(struct waits *waits, struct wait *wait, uint64_t since,
				       struct live_thread *waker, struct wait_site site)
{
	struct lock_holder found = waker->wait.holder;
	struct live_thread *earlier = tasks_find(waits->tasks, found.tid);
	bool was_queued = earlier && earlier->process->birth_time == found.birth_time &&
			  found.futex == site.argument &&
			  found.until > since + (site.time - since) / 2;
	if (!was_queued)
		found = (struct lock_holder){ site.argument,
					      site.time,
					      waker->process->birth_time,
					      waker->tid,
					      { *site.trace } };
	struct wait_place place = wait->holder.place;
	wait_place_set(&place, &found.place.trace, NULL);
	wait->holder = found;
	wait->holder.place = place;
	return was_queued ? earlier : waker;
}

void waits_wake(struct waits *waits, struct live_thread *running, const struct wait_facts *facts,
		struct wait_site site)
{
	note_report(waits, site);
	struct live_thread *thread = tasks_find(waits->tasks, facts->woken_tid);
	struct wait *wait = thread ? &thread->wait : NULL;
	if (!wait || (!facts->since && (!wait->is_open || wait->kind != WAIT_BLOCKED)))
		return;
	enum waker_kind kind = kernel_roles_waker(&waits->roles, site.trace);
	if (kind == WAKER_TASK && facts->is_in_interrupt)
		kind = WAKER_INTERRUPT;
	describe_waker(wait, kind, running, facts->waker_name);
	struct wait_part whole = { WAIT_BLOCKED, facts->since ?: wait->began,
				   facts->since ? facts->woken : site.time, .counts = true,
				   .cpu = facts->since ? facts->cpu : wait->cpu };
	wait->ended_began = whole.since;
	uint64_t weight = facts->blocked;
	if (wait->is_open && wait->began == whole.since && wait->kind == WAIT_BLOCKED)
		weight = finish_kind(waits, thread, whole.until, !facts->since);
	whole.weight = weight_of(weight, whole.since, whole.until);
	if (!running || kind != WAKER_TASK)
		return;
	const struct trace *trace = site.trace;
	if (site.argument && kernel_roles_has_futex(&waits->roles, trace)) {
		running = find_holder(waits, wait, whole.since, running, site);
		trace = &wait->holder.place.trace;
	}
	if (weight)
		wait_part_charge(&waits->writer, running, trace, thread->tid, whole, site.cpu);
}

void waits_find(struct waits *waits, struct live_thread *thread, const struct open_wait *found,
		uint64_t since, struct wait_site site)
{
	struct wait *wait = &thread->wait;
	if (found->since ? wait->began != found->since : !wait->is_open)
		open_wait(thread, found->is_runnable ? WAIT_RUNNABLE : WAIT_BLOCKED, since,
			  found->cpu);
	wait->has_left = true;
	set_place(waits, thread, site);
	wait->read_at = found->since ? 0 : site.time;
}

void waits_note_running(struct live_thread *thread)
{
	if (thread->wait.has_left)
		thread->wait.is_open = false;
}

void waits_mark_own_cost(struct waits *waits, struct wait_site site)
{
	struct trace *trace = site.trace;
	bool follows_report = site.cpu >= 0 &&
			      site.time - waits->reported[site.cpu % REPORT_CPUS] < REPORT_SHADOW;
	if (!kernel_roles_is_own_cost(&waits->roles, trace, follows_report))
		return;
	*trace = (struct trace){ trace->entries };
	trace_add(trace, MARK_OWN_COST, REALM_MARK, false);
}

void waits_settle(struct waits *waits, struct live_thread *thread, uint64_t time)
{
	wait_part_flush(&waits->writer, thread);
	if (thread->wait.is_open)
		wait_part_write(&waits->writer, thread, take_part(&thread->wait, time));
}

void waits_lose(struct waits *waits, struct live_thread *thread, uint64_t since, uint64_t until)
{
	struct wait *wait = &thread->wait;
	if (!wait->is_open)
		return;
	wait_part_write(&waits->writer, thread, take_part(wait, since));
	wait->since = MAX(wait->since, until);
	wait->read_at = 0;
	forget_place(wait);
}
