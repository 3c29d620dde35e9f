// Go joins its two calling conventions by wrappers, which have the names of their functions.
#pragma once

#include "archive/symbols/symbolize.h"

/** Counts each wrapper in the @names of @frames as its function, if that is among them. */
void go_wrappers_join(struct profile *profile, const uint32_t *frames, size_t nr_frames,
		      struct frame_name *names);
