// Keeps every total of a profile within 64 bits, so that no report need check its additions.
#pragma once

#include "archive/model/profile.h"

/**
 * To be called after each input, which was added since @before. Fails with ERROR_LIMIT, and takes
 * the input's costs back out, if some event's amounts would add up past 2^63, signs aside.
 */
bool profile_limit_sums(struct profile *profile, const struct profile_mark *before, GError **error);
