// What a ledger (archive/model/levels.h) holds at the end of the selected time, and on the way.
#pragma once

#include "analyze/sums/analysis.h"

struct balances;

/** Returns NULL if the profile has no ledger. The times must have been selected. */
struct balances *balances_new(const struct analysis *analysis);
void balances_free(struct balances *balances);

/** Whether the samples of @series are changes, and so no hits. */
bool balances_replace(const struct balances *balances, uint32_t series);

/** What takes their place: a sample for each stack and thread that has anything left. */
const struct sample_log *balances_samples(const struct balances *balances);

/**
 * Gives @take each change of a level up to the end of the selected time, unfiltered and in no
 * order. A count has the sign of the change, and the series is one with events. The changes up to
 * any time add up to the level at that time.
 */
void balances_for_each_change(const struct balances *balances,
			      void (*take)(const struct sample *change, void *user), void *user);
