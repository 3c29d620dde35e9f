// The memory through which the preloaded library's records reach the worker. It needs no C library.
//
// Each record has a slot of its own, so nobody waits for anybody: a writer that is stopped or
// killed costs one slot. The worker empties them in any order, and the converter sorts by time.
#pragma once

#include "capture/samplers/heap/records.h"

#define MAILBOX_NR_SHELVES 6
#define MAILBOX_SHELF_SIZE (16 << 20)
#define MAILBOX_BRIEF_SIZE 64 // the slots of shelf 0, which are for all but samples
#define MAILBOX_MOST_SLOTS (MAILBOX_SHELF_SIZE / MAILBOX_BRIEF_SIZE)
#define LIMIT_HEAP_STACK (448 << 10) // bytes that a sample copies

enum slot_state {
	SLOT_FREE,
	SLOT_TAKEN,
	SLOT_READY,
};

struct mailbox {
	struct heap_control control;
	uint32_t thinning; // the least; the worker sets it by how full the shelves have been
	uint32_t may_be_passed_by; // some process could not change its allocator's symbols
	_Alignas(64) uint64_t nr_seeds;
	uint32_t cursors[MAILBOX_NR_SHELVES]; // the next slot to try; the worker resets them
	_Alignas(64) uint8_t states[MAILBOX_NR_SHELVES][MAILBOX_MOST_SLOTS];
	_Alignas(4096) uint8_t shelves[MAILBOX_NR_SHELVES][MAILBOX_SHELF_SIZE];
};

static inline uint32_t mailbox_slot_size(unsigned shelf)
{
	return shelf ? 512U << 2 * shelf : MAILBOX_BRIEF_SIZE;
}

static inline uint32_t mailbox_nr_slots(unsigned shelf)
{
	return MAILBOX_SHELF_SIZE / mailbox_slot_size(shelf);
}

/** How much the fullest shelf of samples calls for. */
static inline uint32_t mailbox_pressure(const struct mailbox *mailbox)
{
	uint64_t most = 0;
	for (unsigned shelf = 1; shelf < MAILBOX_NR_SHELVES; shelf++) {
		uint64_t used =
			(uint64_t)__atomic_load_n(&mailbox->cursors[shelf], __ATOMIC_RELAXED) *
			mailbox_slot_size(shelf);
		most = used > most ? used : most;
	}
	return heap_thinning(most, MAILBOX_SHELF_SIZE);
}

// The library is opened as /proc/PID/fd/3, and finds the mailbox beside itself.
#define MAILBOX_LIBRARY_FD 3
#define MAILBOX_FD 4
