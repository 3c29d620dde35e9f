// Names for code in which no sample need have fallen, such as the targets of calls.
#pragma once

#include "analyze/symbolize.h"

/** Like symbolize(), but without the note on folded functions, which is about samples. */
void symbolize_unsampled(struct profile *profile, const uint32_t *frames, size_t nr_frames,
			 const struct symbolize_options *options, struct feedback *feedback,
			 struct frame_name *names);
