// The interpreter's frames on x86-64. They are chained by the frame pointer, and have had the same
// slots in every version.
#pragma once

#include "capture/runtimes/hotspot/frame.h"

/** Describes @frame, which is in the interpreter. Only if @is_walks are its registers known. */
void interpreter_describe(struct jvm *jvm, const struct walk *walk, struct java_frame *frame,
			  bool is_walks);

/** For a frame that is JAVA_INTERPRETED. */
void interpreter_plan(const struct walk *walk, const struct java_frame *frame, struct moves *moves);

/** For the walk's frame, which is JAVA_IN_TRANSIT. */
void interpreter_plan_transit(struct jvm *jvm, const struct walk *walk,
			      const struct java_frame *frame, struct moves *moves);
