// One stretch of a walk through Go's frames, and the steps within a copy of one of its stacks.
#pragma once

#include "capture/runtimes/go/program.h"
#include "capture/unwind/trace.h"

struct go_walk {
	struct walk *walk;
	struct trace *trace;
	struct go_frame frame, callee; // each has no program if it is not Go's
	bool has_link;		       // the link register holds the frame's return address
	bool has_given_up;	       // a GO_SCHEDULER has been passed
	bool has_gap;
};

enum go_outcome {
	GO_AT_CALLER, // the walk's registers are those of a frame that is yet to be added
	GO_WHOLE,
	GO_CUT,
	GO_LOST,
};

/** Fails, and leaves @frame without a program, unless @inside is in Go's code. */
bool go_frame_at(const struct walk *walk, uint64_t inside, struct go_frame *frame);

/** Whether the instruction before @return_address is known to lead to @callee's function. */
bool go_is_called_from(const struct walk *walk, const struct go_frame *callee,
		       uint64_t return_address);

/** Whether the frame pointer points at the frame's own record. */
bool go_has_record(const struct go_walk *go);

/** Whether the frame pointer confirms that the stack pointer is where the table expects it. */
bool go_is_on_own_stack(const struct go_walk *go);

/** Finds the frame's caller, given the stack pointer that goes with its size. */
enum step go_plan(const struct go_walk *go, uint64_t sp, struct move *move);

/** The same by way of the frame's record, for a function that has moved the stack pointer. */
enum step go_plan_by_record(const struct go_walk *go, struct move *move);

void go_take(struct go_walk *go, const struct move *move);

/**
 * Goes on with the parked goroutine, if it is the one that came to the system stack through the
 * frame; or, if the frame has no program, whichever way.
 */
bool go_resume(struct go_walk *go);

/** Whether the frame, which has changed stacks, will never be back at its caller. */
static inline bool go_is_detached(const struct go_walk *go)
{
	return go->frame.role == GO_ABANDON || (go->frame.role == GO_GROW && go->has_given_up);
}
