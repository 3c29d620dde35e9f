// The memory that the tracer shares with the supervisor: a ring of records, and a few flags.
#pragma once

#include <stdatomic.h>

#include "base/limits.h"
#include "capture/convert/task_event.h"
#include "capture/runtimes/python/item.h"

#define LIMIT_TIMER_STACK (512 * KIB) // bytes that a sample copies
#define LIMIT_TIMER_BYTES (LIMIT_TIMER_STACK + LIMIT_PYTHON_COPY)
#define EXCHANGE_RING_SIZE (8 * MIB)

/** A task event, in the ring and in blocks. TASK_NOTHING is a note for the user. */
struct timer_record {
	uint32_t nr_bytes;
	enum task_event_kind kind;
	int32_t pid, tid, cpu;
	int64_t time;
	union {
		struct {
			int64_t weight;
			bool has_registers, is_32_bit;
			uint32_t python_size; // of the Python frames that follow the stack
			uint64_t registers[MAX_REGISTERS]; // by DWARF number
		} sample;
		int32_t parent_pid;
		struct mapping mapping; // without its path
	};
	char bytes[]; // a stack, or else a name, path or note with its NUL
};

static inline size_t timer_record_size(size_t nr_bytes)
{
	return (sizeof(struct timer_record) + nr_bytes + 7) & ~(size_t)7;
}

struct exchange {
	int bell; // an eventfd: the tracer is ready, has ended, or has records that should not wait
	char error[512];
	atomic_bool is_ready, should_sample, has_ended, has_lost_track;
	_Atomic uint64_t nr_lost;
	_Atomic int64_t traced_time; // the threads' CPU time, each up to its last sample or its end

	// Private.
	_Atomic uint64_t head, tail;
	// A record that begins in the ring may run on past its end.
	_Alignas(8) char ring[EXCHANGE_RING_SIZE + LIMIT_TIMER_BYTES + sizeof(struct timer_record)];
};

struct exchange *exchange_new(GError **error);
void exchange_free(struct exchange *exchange);
void exchange_ring_bell(struct exchange *exchange);

/** Stamps @record with the time and adds it, or counts it as lost. */
void exchange_put(struct exchange *exchange, const struct timer_record *record, const void *bytes);

/** Likewise, with @text as its bytes. */
void exchange_put_text(struct exchange *exchange, struct timer_record record, const char *text);

/** Returns the oldest record, or NULL. */
const struct timer_record *exchange_peek(struct exchange *exchange);
void exchange_consume(struct exchange *exchange);

/** The event that @record stands for. Of a sample it gives only who, where and when. */
struct task_event timer_record_event(const struct timer_record *record);
