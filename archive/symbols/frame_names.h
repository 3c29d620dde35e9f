// The names of all of a profile's frames.
#pragma once

#include "archive/symbols/symbolize.h"

/**
 * Adds the frames of functions that left by tail calls, and returns an array by frame id, which the
 * caller frees. @options may be NULL.
 */
struct frame_name *name_all_frames(struct profile *profile, const struct symbolize_options *options,
				   struct feedback *feedback);

/** Likewise, and puts those frames into the stacks. Stacks get new ids. */
struct frame_name *name_all_stacks(struct profile *profile, const struct symbolize_options *options,
				   struct feedback *feedback);
