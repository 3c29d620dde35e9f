#include "capture/unwind/stack_tops.h"

#define SLOT(tops, tid) (&(tops)->by_tid[(uint32_t)(tid) % NR_STACK_TOPS])

void stack_tops_learn(struct stack_tops *tops, int32_t tid, const struct stack_top *top)
{
	// A thread that moves between coroutines has no one end, so it takes two stacks that agree.
	__auto_type slot = SLOT(tops, tid);
	if (slot->end != top->end || slot->mark != top->mark ||
	    slot->mark_depth != top->mark_depth) {
		slot->is_steady = false;
		slot->end = top->end;
		slot->mark = top->mark;
		slot->mark_depth = top->mark_depth;
	} else if (top->end && !slot->is_steady) {
		slot->is_steady = true;
	}
}

size_t stack_tops_needed(const struct stack_tops *tops, int32_t tid, uint64_t sp,
			 const struct cursor *stack)
{
	__auto_type slot = SLOT(tops, tid);
	size_t whole = cursor_left(stack);
	if (!slot->is_steady)
		return whole;
	uint64_t needed = slot->end - sp;
	// What was learnt is a moment old. The mark shows that it is still the same stack, and not
	// one that an exec, a new thread or a coroutine has laid over it.
	struct cursor mark = cursor_slice(stack, needed - slot->mark_depth, 4);
	bool is_same = cursor_u32(&mark) == slot->mark && !cursor_failed(&mark);
	return is_same ? MIN(needed, whole) : whole;
}
