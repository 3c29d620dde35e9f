// Turns task events and samples into a profile: puts them in order of time, follows processes and
// their address spaces, unwinds stacks, and names kernel and JIT code. It never touches the
// running system: files come from a provider. Not safe to share between threads.
//
//   converter_new, converter_use_profile
//   repeat: converter_add_record..., converter_advance
//           at times: converter_settle, save the profile, perhaps converter_use_profile
//   converter_finish, save the profile, converter_free
#pragma once

#include "capture/convert/task_event.h"
#include "capture/shared/provider.h"

struct heap_options;
struct stack_tops;

struct converter_options {
	const char *architecture; // of the kernel, as uname gives it
	uint32_t nr_events;
	// So many of the last events are of waiting, in nanoseconds: blocked time, whose samples
	// are taken as threads leave their CPUs; then runnable time; then wakers. See
	// waits/waits.h.
	uint32_t nr_wait_events;
	const GArray *wait_cpus; // of int: only waits that began on these are kept; NULL for all
	uint64_t start_time;	 // the source's start on the records' clock; 0: the first sample
	bool jit_clock_differs;	 // the records' clock is not CLOCK_MONOTONIC, which jitdump uses
	bool sees_whole_machine; // and every BPF program that is loaded is announced
	struct provider provider;
	struct stack_tops *stack_tops;	 // to fill in, or NULL
	const struct heap_options *heap; // or NULL; its series are the converter's own
};

struct converter;

struct converter *converter_new(const struct converter_options *options);
void converter_free(struct converter *converter);
typedef struct converter Converter;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Converter, converter_free)

/**
 * Sends all that follows to @profile, which the caller owns. @series has one id for each event,
 * or 0 to leave it out. Call converter_settle() before leaving an earlier profile, and free that
 * only after this.
 */
void converter_use_profile(struct converter *converter, struct profile *profile, uint32_t source,
			   const uint32_t *series);

/** Makes @time, which has been settled, the start of the next profile's source. */
void converter_move_start(struct converter *converter, uint64_t time);

// What was there before the first record. These take effect at once, ahead of any queued record.

/** Add a process's main thread first: its name is the process's. */
void converter_add_thread(struct converter *converter, int32_t pid, int32_t tid, int32_t parent_pid,
			  const char *name);

/**
 * Add a process's executable first. For OBJECT_KERNEL, a size of 0 leaves the range to kallsyms.
 * For OBJECT_MODULE, start is the address of its .text. A mapping replaces those that it overlaps.
 */
void converter_add_mapping(struct converter *converter, const struct mapping *mapping);

void converter_forget_modules(struct converter *converter);

/** Takes the text of /proc/kallsyms in place of any earlier one, and keeps a reference. */
void converter_set_kallsyms(struct converter *converter, GBytes *text);

struct waiting_thread {
	const struct open_wait *wait;
	const char *kernel_stack; // as /proc/PID/stack has it
	struct cursor stack;	  // from the stack pointer up
};

/** If its wait has no start, it has been blocked since the recording's, or the last settling. */
void converter_add_waiting_thread(struct converter *converter, const struct waiting_thread *found);

// The records.

/**
 * Queues @record, in any order of time, and keeps a reference to its owner until its turn. @event
 * is what it will decode to; of a sample, only the kind and the time are needed.
 */
void converter_add_record(struct converter *converter, const struct packed_record *record,
			  const struct task_event *event);

/** Says that records of mappings and processes may be missing between two times. */
void converter_lose_track(struct converter *converter, uint64_t since, uint64_t until);

/** Converts the queued records up to @time, before which no more are expected. */
void converter_advance(struct converter *converter, uint64_t time);

/**
 * Adds to the profile what is still open at @time: the waits and throttling so far, and JIT names
 * that came after their samples. Costs one sample for each waiting thread.
 */
void converter_settle(struct converter *converter, uint64_t time);

/** Converts all that is queued and settles at @time or, if that is 0, at the last record. */
void converter_finish(struct converter *converter, uint64_t time);

struct converter_counts {
	uint64_t samples, lost; // so far, in all profiles
	uint64_t queued_bytes;	// of records that await their turn
	uint64_t start_time;	// as given, or as found
	uint64_t newest_time;	// of any record added
};

const struct converter_counts *converter_counts(const struct converter *converter);
