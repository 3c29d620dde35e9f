// Gives a loaded profile the binaries and debuginfo that it lacks, or better ones.
#pragma once

#include "archive/locate/object_finder.h"

/** Returns a copy of @profile with what @finder has to add, less what that makes redundant. */
struct profile *profile_enrich(struct profile *profile, struct object_finder *finder,
			       struct feedback *feedback);
