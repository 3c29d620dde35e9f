// The converter's input: what happened to a task, whoever saw it and however it was written down.
#pragma once

#include "capture/shared/mapping.h"
#include "capture/unwind/machine_state.h"
#include "capture/unwind/trace.h"

#define NO_EVENT UINT32_MAX

enum task_event_kind {
	TASK_NOTHING, // only time has passed
	TASK_SAMPLE,
	TASK_USER_FRAMES, // of the thread's earlier samples whose traces have the cookie
	TASK_FORK,
	TASK_EXEC,
	TASK_NAME,
	TASK_MAPPING,
	TASK_EXIT,
	TASK_SWITCH_IN,
	TASK_SWITCH_OUT,
	TASK_PREEMPTION,
	TASK_WAIT, // the thread is back from one, and no switches are told
	TASK_WAKE,
	TASK_KERNEL_SYMBOL,
	TASK_LOSS,
	TASK_THROTTLE,
	TASK_UNTHROTTLE,
	TASK_HEAP, // an allocation has a sample too, without values
};

struct fork {
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
	bool inherits; // false if the record only describes a process that was there before
};

enum heap_event_kind {
	HEAP_ALLOCATION,
	HEAP_RELEASE,
	HEAP_IN_SIGHT,	    // the process's allocations are sampled from now on
	HEAP_OWN_ALLOCATOR, // they cannot be
};

struct heap_event {
	enum heap_event_kind kind;
	uint64_t address;
	int64_t bytes, blocks; // that an allocation stands for
};

struct event_value {
	uint32_t event; // below the converter's nr_events, or NO_EVENT
	uint64_t value;
};

/**
 * A stack is made of the frames that the decoder has ready, and then of the user's: unwound if
 * there is a copy, or else as the chain has them.
 */
struct raw_sample {
	const struct event_value *values;
	unsigned nr_values;
	bool has_leaf, has_copy;
	bool is_of_interrupt;	 // of a clock or a counter, and not of something that the code did
	struct trace_entry leaf; // where it happened, which may be a moment before the rest
	struct cursor
		chain; // 64-bit addresses, innermost first. 0, or one in the last page, ends it.
	uint32_t cut_length;	    // a stack that has this many frames without unwinding was cut
	struct machine_state copy;  // registers and stack bytes; the architecture may be NULL
	struct cursor runtime_data; // what the sampler read for a runtime; zeroed if it cannot
	bool is_blocked; // it was read from outside just now, and the thread is not running
};

/** A source that tells switches gives no times with a wake-up. */
struct wait_facts {
	uint64_t since, woken, until;
	uint64_t blocked, runnable; // the time that each part stands for; 0 if it is left out
	int32_t cpu;		    // which the thread left

	// Of a wake-up.
	int32_t woken_tid;
	bool is_in_interrupt; // a hard one, for certain
	char waker_name[16];  // or ""
};

/** Strings and cursors point into the record. */
struct task_event {
	enum task_event_kind kind;
	int32_t pid, tid, cpu; // that was running; NUMBER_UNKNOWN if the record does not say
	uint64_t time;	       // or 0
	union {
		struct raw_sample sample;
		struct {
			struct raw_sample sample; // the same
			struct wait_facts facts;
		} wait; // of a wake-up too
		struct {
			uint64_t cookie;
			struct cursor chain;
			bool is_cut;
		} user_frames;
		struct fork fork; // of an exit too
		struct {
			int32_t pid, tid;
			const char *text;
			bool is_of_process; // too, if this is its main thread
		} name;			    // of an exec too
		struct mapping mapping;
		struct {
			uint64_t address, size;
			const char *name; // NULL if the code has gone
		} symbol;
		struct {
			uint64_t amount;
			uint32_t event;
			bool has_switches; // may have
			bool is_total;	   // of the whole recording, including what has been told
		} loss;
		struct {
			uint64_t stream, time; // a stream is an event on one CPU or thread
			uint32_t event;
		} throttle;
	};
	struct heap_event heap;
};

struct packed_record;

/** Knows one layout of records. Several may feed one converter, which orders them all by time. */
struct decoder {
	/** Called once, in the record's turn. Adds a sample's ready frames to the empty @trace. */
	void (*decode)(struct decoder *decoder, const struct packed_record *record,
		       struct task_event *event, struct trace *trace);

	/** Unless NULL, is then shown the whole @trace, and the copy as unwinding has left it. */
	void (*review)(struct decoder *decoder, const struct task_event *event,
		       const struct trace *trace);
};

/** A record waits for its turn as it came, so that no stack is copied. */
struct packed_record {
	struct decoder *decoder;
	const uint8_t *bytes;
	GBytes *owner; // of the bytes
	uint64_t time; // of its turn; records of one time keep their order
	uint32_t size;
	uint32_t tag; // for the decoder
};
