// Finds the ends of goroutines' stacks, and the goroutine that waits while its thread runs C.
#pragma once

#include "capture/samplers/bpf/work.bpf.h"

/**
 * How the Go runtime's type g begins. Version 1.25 took a word out before the link register, and
 * so too before the current goroutine in the type m, which stands for a thread.
 */
struct goroutine {
	uint64_t low, high, guard, unused[3];
	uint64_t thread; // which begins with the descriptor of its system stack
	uint64_t sp, pc, self, context, link[2];
};

#define GO_CURRENT_OFFSET 184

/** Returns 0 unless @goroutine is the descriptor of the stack that @sp is in. */
static __always_inline uint64_t end_of_goroutine(uint64_t goroutine, uint64_t sp)
{
	struct goroutine stack;
	// Both are on Go's heap. A read that faults takes longer than all the rest.
	if ((goroutine ^ sp) >> 40 || goroutine % 8 || goroutine < PAGE ||
	    !read_user(&stack, offsetof(struct goroutine, unused), goroutine))
		return 0;
	// The guard is a little above the bottom, or a small negative number that asks for a yield.
	bool has_guard = stack.guard - stack.low - 1 < 2 * PAGE || -stack.guard - 1 < 2 * PAGE;
	return has_guard && stack.low < sp && sp <= stack.high ? stack.high : 0;
}

/** Reads the descriptor at @address if it is one, of a goroutine on @thread unless that is 0. */
static __always_inline bool read_goroutine(struct goroutine *to, uint64_t address, uint64_t thread)
{
	return address >= PAGE && address % 8 == 0 && read_user(to, sizeof(*to), address) &&
	       to->low < to->high && (!thread || (to->thread == thread && to->self == address));
}

/**
 * If @address is the descriptor of a thread's system stack, aims the parcel at the goroutine that
 * has come there, and returns the end of that one's stack. Otherwise 0.
 */
static __always_inline uint64_t find_parked(struct work *work, uint64_t address)
{
	struct goroutine goroutine;
	uint64_t system, current[2];
	if (!read_goroutine(&goroutine, address, 0))
		return 0;
	uint64_t thread = goroutine.thread;
	if (thread < PAGE || !read_user(&system, 8, thread) || system != address ||
	    !read_user(current, sizeof(current), thread + GO_CURRENT_OFFSET))
		return 0;
	work->parcel.flags |= PARCEL_IS_OF_GO;
	if (read_goroutine(&goroutine, current[0], thread))
		work->parcel.link = goroutine.link[0];
	else if (read_goroutine(&goroutine, current[1], thread))
		work->parcel.link = goroutine.link[1];
	else
		return 0;
	work->parcel.kind = PARCEL_GOROUTINE;
	work->parcel.start = goroutine.sp;
	work->parcel.pc = goroutine.pc;
	return goroutine.low < goroutine.sp && goroutine.sp < goroutine.high ? goroutine.high : 0;
}

/** Go's code has its goroutine in a register, and for C's it is saved next to the thread pointer.
 */
static __always_inline uint64_t find_any_parked(struct task_struct *task, struct work *work)
{
	uint64_t saved = 0, base = thread_pointer(task);
	if (base)
		read_user(&saved, 8, IS_X86 ? base - 8 : base + 16);
	uint64_t end = find_parked(work, saved);
	return end || work->user.goroutine == saved ? end : find_parked(work, work->user.goroutine);
}
