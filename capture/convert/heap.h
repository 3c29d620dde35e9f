// The sampled blocks that each process holds, written as allocations and as a ledger of what is
// live (archive/model/levels.h).
//
// A block counts once, for the thread that allocated it, until the last process that has it by
// way of a fork frees it, execs or exits.
#pragma once

#include "base/feedback.h"
#include "capture/convert/sample_writer.h"

#define HEAP_LIBRARY_NAME "opar-heap" // of the preloaded one, a file in memory
#define HEAP_LIBRARY_PATH "/memfd:" HEAP_LIBRARY_NAME
#define LIMIT_HEAP_BLOCKS (8 << 20) // in all processes, inherited ones included

struct heap_options {
	uint64_t period;
	bool is_flat;
	bool follows_forks; // a child's allocations are seen if its parent's are
	struct feedback *feedback;
	bool is_of_store;
};

struct heap;

struct heap *heap_new(const struct heap_options *options, struct tasks *tasks,
		      struct sample_writer *writer);
void heap_free(struct heap *heap);

/**
 * Adds the series to the present profile, and carries what is live at the last settling over from
 * the earlier one, which must still exist.
 */
void heap_use_profile(struct heap *heap);

/** @trace is that of an allocation, and ends in the caller. Returns false if it had to be lost. */
bool heap_take(struct heap *heap, const struct task_event *event, const struct trace *trace);

/** Call these before the tasks are told. */
void heap_fork(struct heap *heap, const struct fork *fork);
void heap_exec(struct heap *heap, int32_t pid, uint64_t time);
void heap_exit(struct heap *heap, const struct live_thread *thread, uint64_t time);

void heap_settle(struct heap *heap, uint64_t time, bool is_final);
