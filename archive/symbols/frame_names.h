// The names of all of a profile's frames.
#pragma once

#include "archive/symbols/symbolize.h"

/** Returns an array by frame id, which the caller frees. @options may be NULL. */
struct frame_name *name_all_frames(struct profile *profile, const struct symbolize_options *options,
				   struct feedback *feedback);
