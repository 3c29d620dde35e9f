// Where a sampler puts its records: blocks of shared memory that go to the worker. Nothing here
// waits. When the worker falls behind, stack copies are dropped first and then samples.
//
// In each drain a sampler begins a pass, adds its task events and shows them to the pinner, commits
// those, adds its samples, and sets next.time. The converter sorts records that are not earlier
// than the time last set.
#pragma once

#include "capture/record/supervisor/pinner.h"

#define OUTLET_MEMO_SIZE 1024
#define OUTLET_RESERVE 4 // blocks that samples do not get

struct outlet {
	struct pinner *pinner;
	struct common_memory *common;
	struct notice next;  // add to its size whatever is written into room
	atomic_uint escapes; // the ESCAPE_BITs of all that has happened; the meter reads them too
	bool missed_brief_tasks; // and a note has said so

	// Private.
	int channel;
	uint32_t block_size;
	unsigned nr_blocks, nr_free;
	uint32_t *free; // the last is used first, so few pages are ever touched
	bool *is_out;
	unsigned nr_unanswered; // blocks that ticks have sent since one came back
	int64_t ticked, memo_time;
	pid_t announced[OUTLET_MEMO_SIZE];
};

/** The pinner and the memory must be set. The numbers of free blocks come back on @channel. */
void outlet_init(struct outlet *outlet, int channel, unsigned nr_blocks, uint32_t block_size);
void outlet_clear(struct outlet *outlet);

void outlet_begin_pass(struct outlet *outlet, int64_t now);

/** Returns room for @size bytes, or NULL if there is none without the last @reserve blocks. */
void *outlet_room(struct outlet *outlet, size_t size, unsigned reserve);

/**
 * Likewise for a sample of @pid, which counts as dropped if there is none. Clears *@keeps_stack,
 * which says that it has a copy, if that must be left out.
 */
void *outlet_room_for_sample(struct outlet *outlet, pid_t pid, size_t size, bool *keeps_stack);

/** Task events may be missing from @since until now. */
void outlet_lose_track(struct outlet *outlet, int64_t since);

/**
 * Tells of the @escapes so far, and has the worker read the @processes, of pid_t, from /proc. No
 * record from before @time is to come.
 */
void outlet_adopt(struct outlet *outlet, const GArray *processes, unsigned escapes, int64_t time);

/** Sends on a block that is not yet full too, and tells the worker that time has passed. */
void outlet_flush(struct outlet *outlet);

/** Likewise, but seldom while the worker is stalled, lest nearly empty blocks use up the queue. */
void outlet_tick(struct outlet *outlet, int64_t now);
