// What the kernel frames of a stack say about it, by the names of their functions.
#pragma once

#include "capture/convert/kernel/kernel_code.h"
#include "capture/unwind/trace.h"

#define ROLE_MEMO_BITS 10

struct kernel_roles {
	struct kernel_code *kernel;

	// Private.
	struct {
		uint64_t address;
		uint8_t role;
	} memo[1 << ROLE_MEMO_BITS];
};

/** Takes off the innermost frames that are those of a tracepoint or a BPF program. */
void kernel_roles_trim(struct kernel_roles *roles, struct trace *trace);

/** Whether it waits on a futex or wakes one, whose address is then the call's first argument. */
bool kernel_roles_has_futex(struct kernel_roles *roles, const struct trace *trace);

enum waker_kind {
	WAKER_UNKNOWN, // the kernel's functions have no names
	WAKER_TASK,
	WAKER_EXIT, // of the woken thread's process, which is nothing that it waited for
	WAKER_TIMER,
	WAKER_INTERRUPT,
};

/** On whose behalf the code that wakes a thread at @trace is running. */
enum waker_kind kernel_roles_waker(struct kernel_roles *roles, const struct trace *trace);

/**
 * Whether a sample at @trace is of the recorder's work in the scheduler. With interrupts off that
 * is sampled where they come on again, which counts if the sample @follows_report closely.
 */
bool kernel_roles_is_own_cost(struct kernel_roles *roles, const struct trace *trace,
			      bool follows_report);
