// Hides a stop from the system call that it cut short. The kernel restarts most calls by itself,
// but some fail with EINTR and some return with part of their bytes. Those are made again, for
// what is left, and the thread then gets the result that it would have had.
#pragma once

#include "capture/samplers/timer/registers.h"

enum mend_state {
	MEND_NONE,
	MEND_REWOUND, // the thread is about to make the call again
	MEND_INSIDE,
};

/** One for each thread; zeroed at first. Unless it is MEND_NONE, resume with PTRACE_SYSCALL. */
struct mend {
	enum mend_state state;
	uint64_t done;	  // bytes. Unless 0, the thread's registers are not its own.
	int64_t deadline; // at which to interrupt the thread, since its timeout is over; or 0

	// Private.
	const struct fragile_call *kind;
	struct registers end; // of the call as the program made it
	struct call call;     // the same, but taken out of i386's socketcall
	bool wants_all;
};

/**
 * Looks at a thread that is stopped at the @end of a call, which began no later than @began.
 * Does nothing to one that is not in a call, or whose call came to its own end.
 */
void mend_begin(struct mend *mend, pid_t tid, const struct registers *end, int64_t began);

/** At the start and the end of a call that is made again. With @must_end, takes what is done. */
void mend_step(struct mend *mend, pid_t tid, const struct registers *now, bool must_end);

/** Lets the call be cut short after all, as a signal of the program's own does. */
void mend_cancel(struct mend *mend, pid_t tid);

/** Whether @result is that of a call that was woken from its sleep, or kept from it. */
bool result_is_interruption(int64_t result);
