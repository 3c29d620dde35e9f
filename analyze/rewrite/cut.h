// The part of a profile that lies in a range of the wall clock.
#pragma once

#include "archive/model/profile.h"
#include "base/dates.h"

/**
 * Returns a profile with what @profile has within @range, and with only the recordings, tasks,
 * stacks and files that this needs. @profile loses its samples. Fails if it has costs that have no
 * place on the clock, or nothing in the range.
 */
struct profile *profile_cut(struct profile *profile, const struct date_range *range,
			    GError **error);
