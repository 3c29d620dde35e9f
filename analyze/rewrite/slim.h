// Trades a profile's files for the names that they give.
#pragma once

#include "archive/model/profile.h"
#include "base/feedback.h"

/** Returns a copy without files, whose frames carry their names, lines and inlined calls. */
struct profile *profile_slim(struct profile *profile, struct feedback *feedback);
