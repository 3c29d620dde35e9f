#include "capture/convert/waits.h"

void waits_begin(struct live_thread *thread, const struct trace *trace, uint64_t time, int32_t cpu)
{
	// Neither the idle task nor the dead are waiting for anything.
	if (thread->has_exited || thread->tid <= 0)
		return;
	g_free(thread->wait.trace.entries);
	thread->wait = (struct wait){ .is_open = true, .cpu = cpu, .since = time, .trace = *trace };
	thread->wait.trace.entries =
		g_memdup2(trace->entries, trace->len * sizeof(*trace->entries));
}

void waits_switch_out(struct live_thread *thread, bool is_preempted, uint64_t time, int32_t cpu)
{
	struct wait *wait = &thread->wait;
	if (is_preempted) {
		wait->is_open = false;
		return;
	}
	// Without its sample, the wait's length is still known.
	if (!wait->is_open || wait->has_left)
		waits_begin(thread, &(struct trace){ 0 }, time, cpu);
	wait->has_left = true;
}

void waits_note_running(struct live_thread *thread)
{
	if (thread->wait.has_left)
		thread->wait.is_open = false;
}

void waits_settle(struct waits *waits, struct live_thread *thread, uint64_t time)
{
	struct wait *wait = &thread->wait;
	if (!wait->is_open || !waits->series)
		return;
	int64_t start = output_time(waits->output, wait->since);
	int64_t duration = output_time(waits->output, time) - start;
	if (duration <= 0)
		return;
	struct sample sample = {
		.series = waits->series,
		.has = SAMPLE_HAS_TIME | SAMPLE_HAS_DURATION |
		       (wait->cpu >= 0 ? SAMPLE_HAS_CPU : 0),
		.cpu = MAX(wait->cpu, 0),
		.time = start,
		.duration = duration,
		.count = !wait->is_counted,
		.values = &duration,
	};
	sample_writer_add(waits->writer, sample, thread, &wait->trace, time);
	wait->is_counted = true;
	wait->since = time;
}

void waits_switch_in(struct waits *waits, struct live_thread *thread, uint64_t time)
{
	waits_settle(waits, thread, time);
	thread->wait.is_open = false;
}

void waits_lose(struct waits *waits, struct live_thread *thread, uint64_t since, uint64_t until)
{
	struct wait *wait = &thread->wait;
	if (!wait->is_open)
		return;
	waits_settle(waits, thread, since);
	wait->since = MAX(wait->since, until);
	wait->trace.len = 0;
	wait->lacks_stack = true;
}
