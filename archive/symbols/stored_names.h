// Names frames from what the profile itself says: the symbol rows of kernels and JIT compilers, and
// the locations and symbols that imports and slim archives put in their frames.
#pragma once

#include "archive/symbols/symbolize.h"

/** The offset of the instruction that @frame stands for. */
static inline uint64_t frame_instruction(const struct frame *frame)
{
	return frame->offset - (frame->kind == FRAME_RETURN);
}

static inline bool frame_has_offset(const struct frame *frame)
{
	return frame->object && (frame->kind == FRAME_EXACT || frame->kind == FRAME_RETURN);
}

/** Completes @names, which hold what the stored files had to say about @frames. */
void stored_names_complete(struct profile *profile, const uint32_t *frames, size_t nr_frames,
			   struct feedback *feedback, struct frame_name *names);
