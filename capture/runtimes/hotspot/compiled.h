// The frames of compiled methods and stubs on x86-64. Most have one size, which their blob gives.
// While a frame is built or torn down, and in stubs that give none, the instructions tell.
#pragma once

#include "capture/runtimes/hotspot/frame.h"

/** Describes @frame, whose blob is a method. */
void compiled_describe(struct jvm *jvm, const struct walk *walk, struct java_frame *frame);

/** Whether a call comes before @pc, or else that cannot be read. */
bool compiled_follows_call(struct jvm *jvm, const struct walk *walk, uint64_t pc);

// For a frame that is whole.
void compiled_plan_by_size(const struct walk *walk, const struct java_frame *frame,
			   struct moves *moves);
void compiled_plan_by_frame_pointer(const struct walk *walk, const struct java_frame *frame,
				    struct moves *moves);

// For the walk's frame, in any state. The second costs more, and is for when the first has failed.
void compiled_plan(struct jvm *jvm, const struct walk *walk, const struct java_frame *frame,
		   struct moves *moves);
void compiled_plan_further(struct jvm *jvm, const struct walk *walk, const struct java_frame *frame,
			   struct moves *moves);
