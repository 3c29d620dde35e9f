// The selected samples, added up by stack and by as much of their context as is asked for.
#pragma once

#include "analyze/tally/paths.h"

#define BUCKET_UNTIMED INT64_MIN

enum tally_split {
	TALLY_THREAD = 1 << 0,
	TALLY_CPU = 1 << 1,
	TALLY_SOURCE = 1 << 2,
	TALLY_LABELS = 1 << 3,
	TALLY_LEAF_ONLY = 1 << 4,   // stacks that end in one frame are one, under the first of them
	TALLY_NO_STACK = 1 << 5,    // all stacks are one
	TALLY_COMMAND = 1 << 6,	    // threads of one name are one, under the first of them
	TALLY_THREAD_NAME = 1 << 7, // likewise, but within each process
	TALLY_LINE = 1 << 8,	    // of the leaf; for cells only
	TALLY_DATED = 1 << 9,	    // buckets are on the wall clock; likewise
	TALLY_SERIES = 1 << 10,	    // in place of the source
	TALLY_CHANGES = 1 << 11,    // see hit_reader_init_changes()
	TALLY_WHOLE_STACKS = 1 << 12, // as recorded, whatever they have been charged to
};

/** What was not asked for is 0, or NUMBER_UNKNOWN for the CPU. */
struct tally_key {
	uint32_t stack, thread;
	union {
		uint32_t source, series;
	};
	uint32_t labels;
	int32_t cpu;
};

/** A key that goes on to tell events and times apart, and so has a single cost. */
struct tally_cell {
	struct tally_key key; // with a path for its stack, if there are paths
	uint32_t event;
	int64_t bucket; // its start, or BUCKET_UNTIMED
	uint32_t file, line;
};

/** Rows are in order of first appearance: among the samples or, without a context, the stacks. */
struct tally {
	uint32_t nr_rows;
	uint32_t nr_events; // 1 for cells
	union {
		const struct tally_key *keys;
		const struct tally_cell *cells;
	};
	const struct cost *costs;	// see tally_costs()
	void *key_memory, *cost_memory; // private
};

/** @split is of enum tally_split. */
struct tally *tally_build(const struct analysis *analysis, unsigned split);

/** Buckets that count as one: the first of them, and the one after the last. */
struct bucket_run {
	uint32_t first, end;
};

/** With neither paths nor buckets, the rows are keys. */
struct cell_options {
	unsigned split;
	struct paths *paths;	 // or NULL; is given the stacks
	const uint32_t *threads; // or NULL: by thread, the number that stands for it
	const int *events;	 // likewise by event; -1 leaves one out
	// Buckets count from @start on the hits' clock, or from 1970. A size of 0 gives none.
	int64_t start, bucket_size;
	const struct bucket_run *runs;	   // or NULL: by bucket, for all that the hits reach
	int64_t most_rows, most_crossings; // the latter of a wait into a further bucket; 0 for any
};

/** A wait's weight is spread over its buckets, and its count is in the first. NULL past a limit. */
struct tally *tally_build_cells(const struct analysis *analysis,
				const struct cell_options *options);

void tally_free(struct tally *tally);
typedef struct tally Tally;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/** A row's costs, one for each event. */
static inline const struct cost *tally_costs(const struct tally *tally, uint32_t row)
{
	return tally->costs + (size_t)row * tally->nr_events;
}
