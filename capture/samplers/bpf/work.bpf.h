// A CPU's room for the copy that it is making, and the way from there to the ring.
//
// The steps of loops are not static, so that each is verified once. They must not take a context:
// programs of several types share them, and each type has its own. Every branch in a loop
// must leave it, or an older verifier takes time that is exponential in its turns. Even so its time
// grows with their square, and with the number of ways that lead to the loop.
#pragma once

#include <linux/errno.h>

#include "capture/samplers/bpf/copier.h"
#include "capture/samplers/bpf/kernel.bpf.h"
#include "capture/samplers/bpf/wait_parcel.h"

struct user_state {
	uint64_t pc, sp, fp;
	uint64_t goroutine; // the register in which Go keeps it
	bool is_32_bit;
};

/** All that changes in a loop is here, where the verifier does not follow its values. */
struct work {
	uint64_t at, end; // what is left to do
	uint32_t room;	  // bytes that this sample may still have
	uint32_t holes, max_holes;
	uint32_t word_size;
	uint32_t reach;	     // how much to copy of a stack whose end is not known
	uint32_t nr_parcels; // of stacks
	uint64_t signal_top; // of the signal stack, if the thread is on it
	struct wait_times times;
	bool has_failed, is_lost;
	bool is_busy;	  // so a program that interrupts this one must leave the work alone
	bool is_doubtful; // the copy may not reach the outermost frame
	struct user_state user;
	struct parcel parcel;
	union {
		uint8_t bytes[PARCEL_CAPACITY];
		uint64_t chain[LIMIT_CHAIN];
	};
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct work);
} works SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct hints);
} hints SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint32_t);
} limit SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, uint32_t);
	__type(value, uint32_t);
} outputs SEC(".maps");

int note_sent(long status);

__noinline int note_sent(long status)
{
	struct work *work = only_value(&works);
	if (!work)
		return 0;
	work->has_failed = status;
	work->is_lost = status == -ENOSPC;
	work->parcel.flags &= ~PARCEL_IS_FIRST;
	work->parcel.size = 0;
	return !status;
}

/** Returns false if it fails. Nothing has failed so far. */
static __always_inline bool send_parcel(void *context, struct work *work)
{
	uint64_t size = work->parcel.size;
	// So that the verifier sees the bound on the very register that is passed.
	barrier_var(size);
	return size <= PARCEL_CAPACITY &&
	       note_sent(bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, &work->parcel,
					       sizeof(work->parcel) + size));
}
