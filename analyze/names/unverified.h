// Binaries that name samples though nothing ties them together.
#pragma once

#include "archive/model/profile.h"

#define UNVERIFIED_MARK " [unverified]" // after the names that they give

/** Returns a flag for each object. The caller frees them. */
bool *objects_find_unverified(const struct profile *profile);
