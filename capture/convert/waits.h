// Turns context switches into samples of waiting. The kernel samples a thread as it leaves its CPU,
// then records the switch and whether it was a preemption, and later records the thread's return.
#pragma once

#include "capture/convert/sample_writer.h"

struct waits {
	const struct output *output;
	struct sample_writer *writer;
	uint32_t series; // 0 if waits are not recorded
};

/** The thread has been sampled on its way off its CPU. */
void waits_begin(struct live_thread *thread, const struct trace *trace, uint64_t time, int32_t cpu);

void waits_switch_out(struct live_thread *thread, bool is_preempted, uint64_t time, int32_t cpu);
void waits_switch_in(struct waits *waits, struct live_thread *thread, uint64_t time);

/** The thread is seen to run. If it was waiting, its return was lost, and when is not known. */
void waits_note_running(struct live_thread *thread);

/** Adds as much of the thread's wait as has passed by @time. */
void waits_settle(struct waits *waits, struct live_thread *thread, uint64_t time);

/** Switches may be missing from @since until @until, so that stretch is left out of the wait. */
void waits_lose(struct waits *waits, struct live_thread *thread, uint64_t since, uint64_t until);
