// When a profile's sources were watching.
#pragma once

#include "archive/model/profile.h"
#include "base/dates.h"

/**
 * Returns the stretches (struct date_range) of the @sources that are marked by id, or of all for
 * NULL, in order and apart. A source without a date counts from @origin, and one without spans
 * lasts until its last sample.
 */
GArray *profile_recorded(const struct profile *profile, const bool *sources, int64_t origin);

/** Fails with ERROR_UNSUPPORTED, saying that the samples of @source have no place on the clock. */
bool profile_refuse_undated(const struct profile *profile, uint32_t source, GError **error);
