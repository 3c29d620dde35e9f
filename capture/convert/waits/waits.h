// Follows each thread from running to blocked to runnable and back. A source tells of that in one
// of two ways:
//
// - By switches. The kernel samples a thread as it leaves its CPU, then records the switch and
//   whether it was a preemption, and later records the thread's return.
// - By whole waits, each when it ends. Those that go on are found by asking the provider.
#pragma once

#include "capture/convert/waits/kernel_roles.h"
#include "capture/convert/waits/locks.h"
#include "capture/convert/waits/parts.h"

#define REPORT_CPUS 256 // a greater number shares its slot

struct waits {
	struct wait_writer writer;
	struct tasks *tasks;
	bool has_unsampled; // a switch has come without its sample
	uint64_t searched;  // when the stacks of such were last looked for

	// Private.
	struct kernel_roles roles;
	struct locks *locks;
	uint64_t last_unsampled;	// the time of the last switch outside a burst of samples
	uint64_t reported[REPORT_CPUS]; // when each CPU last copied a stack in the scheduler
};

void waits_init(struct waits *waits, struct tasks *tasks, struct sample_writer *writer,
		struct kernel_code *kernel);
void waits_clear(struct waits *waits);

static inline bool waits_are_recorded(const struct waits *waits)
{
	return waits->writer.series[WAIT_BLOCKED];
}

/** The address that a thread with these @registers gave to a system call first, or 0. */
uint64_t waits_first_argument(const struct machine_state *registers);

/** A stack in the scheduler. */
struct wait_site {
	struct trace *trace;
	uint64_t argument; // see waits_first_argument()
	uint64_t time;
	int32_t cpu;
};

/** The thread has been sampled on its way off its CPU, at one switch in @period. */
void waits_begin(struct waits *waits, struct live_thread *thread, uint64_t period,
		 struct wait_site site);

void waits_switch_out(struct waits *waits, struct live_thread *thread, bool is_preempted,
		      uint64_t time, int32_t cpu);
void waits_switch_in(struct waits *waits, struct live_thread *thread, uint64_t time, int32_t cpu);

/** The thread has just been made, and is waiting for its first CPU. For sources of switches. */
void waits_note_birth(struct live_thread *thread, uint64_t time);

/** The thread is back from a whole wait. */
void waits_end(struct waits *waits, struct live_thread *thread, const struct wait_facts *facts,
	       struct wait_site site);

/** A thread is woken while @running is on the CPU, or one outside the target if that is NULL. */
void waits_wake(struct waits *waits, struct live_thread *running, const struct wait_facts *facts,
		struct wait_site site);

/** The thread has been seen from outside at the time of @site. It has waited from @since on. */
void waits_find(struct waits *waits, struct live_thread *thread, const struct open_wait *found,
		uint64_t since, struct wait_site site);

/** The thread is seen to run. If it was waiting, its return was lost, and when is not known. */
void waits_note_running(struct live_thread *thread);

/** If a sample of running code is of the recorder's own work, makes its trace say so. */
void waits_mark_own_cost(struct waits *waits, struct wait_site site);

/** Adds as much of the thread's waits as has passed by @time. */
void waits_settle(struct waits *waits, struct live_thread *thread, uint64_t time);

/** Switches may be missing from @since until @until, so that stretch is left out of the wait. */
void waits_lose(struct waits *waits, struct live_thread *thread, uint64_t since, uint64_t until);
