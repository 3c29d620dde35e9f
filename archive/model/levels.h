// A level, such as the live heap, that is stored as its changes.
//
// A ledger is cut into pieces, each of which can be read alone. A piece has a series of changes and
// a series with what it took over, and attributes tell them from other series. A sample with a
// negative first value takes away as many samples as it counts. The level at some time is the sum,
// up to then, of the last piece that began before.
#pragma once

#include "archive/model/profile.h"

// The names of the values of a heap's series, in bytes and then in blocks.
#define EVENT_HEAP_LIVE "heap-live"
#define EVENT_HEAP_LIVE_BLOCKS "heap-live-blocks"
#define EVENT_HEAP_ALLOCATED "heap-allocated"
#define EVENT_HEAP_ALLOCATED_BLOCKS "heap-allocated-blocks"

struct level_piece {
	const char *ledger; // the same for all pieces of one; NULL if the series is of none
	int64_t since;	    // in its source's time
	bool is_opening;
	bool is_of_store; // whose runs are one history, and not trials that add up
};

/** Returns the attributes for a series of @piece. */
uint32_t level_attributes(struct profile *profile, struct level_piece piece);

struct level_piece level_piece_of(const struct profile *profile, uint32_t series);

/** Whether @series is one of those that --heap adds. */
bool series_is_of_heap(const struct profile *profile, uint32_t series);
