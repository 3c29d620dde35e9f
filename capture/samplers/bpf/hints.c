#include "capture/samplers/bpf/hints.h"

#define LEAST_REACH (64 * KIB) // as much as perf can copy
#define REACH_MARGIN 4	       // times the deepest of the recent stacks
#define REACH_MEMORY 256       // samples, in which what one has shown fades to a third

// For how many samples chains are taken, after one that may have needed its own.
#define FIRST_CREDIT 64
#define CREDIT_AFTER_CUT 1024
#define CREDIT_OF_GO UINT32_MAX

static void learn_reach(struct space_hint *hint, const struct machine_state *last, bool is_cut)
{
	uint64_t depth = last->registers[last->architecture->sp] - last->stack_address;
	uint64_t wanted = is_cut ? LIMIT_LIVE_STACK : MIN(depth, LIMIT_LIVE_STACK) * REACH_MARGIN;
	wanted = MAX(wanted, hint->reach - hint->reach / REACH_MEMORY);
	hint->reach = CLAMP(wanted, LEAST_REACH, LIMIT_LIVE_STACK);
}

void hints_learn(struct hints *hints, uint64_t space, bool is_of_go,
		 const struct machine_state *last, const struct trace *trace)
{
	bool is_cut = trace->root == FRAME_TRUNCATED || (!trace->root && last->read_past_copy);
	struct space_hint *slot = space_hint_at(hints, space);
	struct space_hint hint =
		slot->space == space ? *slot : (struct space_hint){ space, 0, FIRST_CREDIT };
	learn_reach(&hint, last, is_cut);
	if (is_of_go || is_cut || last->has_left_copy)
		hint.chain_credit =
			MAX(hint.chain_credit, is_of_go ? CREDIT_OF_GO : CREDIT_AFTER_CUT);
	else if (hint.chain_credit)
		hint.chain_credit--;
	// Every CPU reads these at each sample, so they are left alone while they hold.
	if (memcmp(slot, &hint, sizeof(hint)) != 0)
		*slot = hint;

	struct stack_hint top = { trace->top.end, trace->top.mark, trace->top.mark_depth };
	struct stack_hint *known = stack_hint_at(hints, space, last->stack_address);
	if ((top.end || is_cut) && memcmp(known, &top, sizeof(top)) != 0)
		*known = top;
}
