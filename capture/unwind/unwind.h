// Finds a thread's callers from its registers and a copy of its stack: by each file's rules, and
// by its instructions or the frame pointer wherever there are none.
#pragma once

#include "base/range_map.h"
#include "capture/unwind/generated.h"
#include "capture/unwind/machine_state.h"
#include "capture/unwind/trace.h"

/** Remembers the steps of earlier stacks, in any address space. */
struct unwinder;
struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

/**
 * Appends the user's frames to @trace, and sets its top or else marks its root. @state,
 * whose pc and sp must be known, is used up. @space is a map of code files. @chain is the kernel's
 * own walk along the frame pointers, starting with the pc, or is empty. @unwinder may be NULL,
 * which is only slower, and so may @generated.
 */
void unwind(struct unwinder *unwinder, struct machine_state *state, struct range_map *space,
	    const struct generated_finder *generated, struct cursor chain, struct trace *trace);
