// The process opar-timer, which traces the target. It is a process, so that its waits are not the
// supervisor's, and so that it can leave the target in good order when the supervisor is killed.
#pragma once

#include "capture/samplers/timer/tracees.h"

// Of all threads together. They are served one by one, so more would keep each waiting longer.
#define LIMIT_FREQUENCY 2000

struct tracer_setup {
	struct exchange *exchange;
	const GArray *processes; // of pid_t
	bool awaits_exec;	 // the one process is a held command
	bool has_heap;		 // whose library raises SIGURG when there may be new code
	int64_t period;
	size_t stack_size;
	pid_t supervisor;
};

/** In a new process: says through the exchange that it is ready, and traces until SIGTERM. */
G_NORETURN void tracer_run(const struct tracer_setup *setup);

// What its files share.

struct tracer {
	const struct tracer_setup *setup;
	struct tracees tracees;
	struct timer_record *sample; // with room for a stack
	int64_t unclaimed;	     // CPU time of threads that ended, since their last samples
	int64_t nr_asked;	     // in the latest tick
	GHashTable *deadlines;	     // the set of tids whose mends may have one
	bool is_sampling, is_out_of_patience;
};

/** Traces every thread of the setup's processes, without waking any. */
bool attach_all(struct tracer *tracer, GError **error);

/** Acts on every stop and exit that is waiting, that of @first unless it is 0 before all. */
void stops_handle(struct tracer *tracer, pid_t first);
