// Where each thread's stack ends. The kernel copies on past the outermost frame, into arguments,
// thread-local storage or the next mapping, and that is most of a typical copy. The converter
// learns the ends, so that whoever feeds it can leave the rest out.
#pragma once

#include <stdatomic.h>

#include "base/cursor.h"
#include "capture/unwind/trace.h"

#define NR_STACK_TOPS 4096

/** A zeroed one knows nothing. It may be shared with a process that is not trusted. */
struct stack_tops {
	struct {
		_Atomic uint64_t end;
		_Atomic uint32_t mark, mark_depth;
		atomic_bool is_steady;
	} by_tid[NR_STACK_TOPS];
};

void stack_tops_learn(struct stack_tops *tops, int32_t tid, const struct stack_top *top);

/** How much of @stack, a copy from @sp upwards, unwinding can need. */
size_t stack_tops_needed(const struct stack_tops *tops, int32_t tid, uint64_t sp,
			 const struct cursor *stack);
