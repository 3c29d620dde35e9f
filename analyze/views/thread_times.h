// How each thread's wall time splits, and which threads only waited for work.
#pragma once

#include "analyze/analysis.h"

enum time_kind {
	TIME_RUNNING,
	TIME_RUNNABLE,
	TIME_THROTTLED, // runnable, but for a cgroup's quota
	TIME_BLOCKED,
	NR_TIME_KINDS
};

struct thread_time {
	uint32_t thread; // its last row
	int64_t times[NR_TIME_KINDS];
	int64_t on_locks; // the part of the blocked time that is for a mutex or the like
	bool is_idle;
};

struct thread_times {
	GArray *threads;  // of struct thread_time: those with work first, the busiest at their head
	uint32_t *places; // by thread row: one more than its index there, or 0
	unsigned nr_idle;
	struct thread_time working; // the sum of those that are not idle
	const char *quota;	    // the cgroup that throttled most, or NULL
	struct cost *working_waits; // by stack: the blocked time of those that are not idle
};

/** Returns NULL unless wall time, or each of its parts, is among the selected events. */
struct thread_times *thread_times_build(const struct analysis *analysis);
void thread_times_free(struct thread_times *times);
typedef struct thread_times ThreadTimes;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadTimes, thread_times_free)

int64_t thread_time_wall(const struct thread_time *time);
