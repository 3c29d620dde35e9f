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

enum repeat {
	REPEAT_NONE,
	REPEAT_SOME,
	REPEAT_ALL
};

/** How much of the time that was added after @mark the same dated recordings had before it. */
enum repeat profile_find_repeat(const struct profile *profile, const struct profile_mark *mark);

/** Fails with ERROR_UNSUPPORTED, saying that the samples of @source have no place on the clock. */
bool profile_refuse_undated(const struct profile *profile, uint32_t source, GError **error);
