// An analysis of some of another's sources, as if they had been its only input.
#pragma once

#include "analyze/analysis.h"

/**
 * @sources says by id which, and must outlive the result, as must @whole. It makes no notes.
 * Returns NULL if they have none of the selected events.
 */
struct analysis *analysis_new_part(const struct analysis *whole, const bool *sources);
