// Trades a profile's files for the names that they give.
#pragma once

#include "archive/profile.h"
#include "base/feedback.h"

/** Returns a copy without files, whose frames carry their names, lines and inlined calls. */
struct profile *profile_slim(struct profile *profile, struct feedback *feedback);

/**
 * Returns a copy in which frames that carry a name without a line carry a better one, where the
 * profile's files now give it. That is what enriching a slim profile needs.
 */
struct profile *profile_rename_frames(struct profile *profile, struct feedback *feedback);
