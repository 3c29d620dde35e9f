// What a ledger (archive/model/levels.h) holds at the end of the selected time, and on the way.
#pragma once

#include "analyze/analysis.h"

struct balances;

/** Returns NULL if the profile has no ledger. The times must have been selected. */
struct balances *balances_new(const struct analysis *analysis);
void balances_free(struct balances *balances);

/** Whether the samples of @series are changes, and so no hits. */
bool balances_replace(const struct balances *balances, uint32_t series);

/** What takes their place: a sample for each stack and thread that has anything left. */
const struct sample_log *balances_samples(const struct balances *balances);

/**
 * Or else a sample for each change of a level, in no order, such that those up to any selected time
 * add up to the level then. All are at selected times, and a count has the sign of its change.
 */
const struct sample_log *balances_changes(struct balances *balances);

/** The times that those can have. It is empty if there are none, or @balances is NULL. */
struct selected_range balances_span(const struct balances *balances);
