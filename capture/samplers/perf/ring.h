// One of the kernel's ring buffers, into which any number of events of one CPU write.
#pragma once

#include "capture/events/event.h"

struct ring {
	int fd; // polls as readable when there is enough to drain
	uint64_t size, head, tail;

	// Private.
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	bool is_stuck; // its next record found no room
	bool was_full; // and the kernel has not yet told what it lost
};

/**
 * @size is a power of two. The ring wakes its reader after each @wake_size bytes. On failure errno
 * is EPERM or ENOMEM if a smaller ring might do. Its events must use CLOCK_MONOTONIC.
 */
bool ring_open(struct ring *ring, const struct kernel_event *tracker, int cpu, uint64_t size,
	       uint32_t wake_size, GError **error);
void ring_close(struct ring *ring);

/** Starts a pass over the records that are there now. */
void ring_begin(struct ring *ring);

/** The oldest record, or NULL. One that wraps around is put together in @spare. */
const struct perf_event_header *ring_peek(const struct ring *ring, uint64_t spare[8192]);

/** Gives the space of the oldest record back to the kernel. */
void ring_consume(struct ring *ring, const struct perf_event_header *record);

/** Likewise of all before @place, which is the tail that a copy of @ring has come to. */
void ring_consume_until(struct ring *ring, uint64_t place);

/** Whether a record of a mapping may not fit in @ring while it holds @used bytes. */
bool ring_is_full_at(const struct ring *ring, uint64_t used);

/** How far the kernel has written by now. */
uint64_t ring_written(const struct ring *ring);
