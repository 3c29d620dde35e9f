// The selected samples, added up by stack and by as much of their context as is asked for.
#pragma once

#include "analyze/sums/analysis.h"

enum tally_split {
	TALLY_THREAD = 1 << 0,
	TALLY_CPU = 1 << 1,
	TALLY_SOURCE = 1 << 2,
	TALLY_LABELS = 1 << 3,
	TALLY_LEAF_ONLY = 1 << 4, // stacks that end in one frame are one, under the first of them
	TALLY_NO_STACK = 1 << 5,  // all stacks are one
	TALLY_COMMAND = 1 << 6,	  // threads of one name are one, under the first of them
};

/** What was not asked for is 0, or NUMBER_UNKNOWN for the CPU. */
struct tally_key {
	uint32_t stack, thread, source, labels;
	int32_t cpu;
};

/** Rows are in order of first appearance: among the samples or, without a context, the stacks. */
struct tally {
	uint32_t nr_rows;
	uint32_t nr_events;
	struct tally_key *keys;
	struct cost *costs; // see tally_costs()
};

/** @split is of enum tally_split. */
struct tally *tally_build(const struct analysis *analysis, unsigned split);
void tally_free(struct tally *tally);
typedef struct tally Tally;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/** A row's costs, one for each event. */
static inline const struct cost *tally_costs(const struct tally *tally, uint32_t row)
{
	return tally->costs + (size_t)row * tally->nr_events;
}
