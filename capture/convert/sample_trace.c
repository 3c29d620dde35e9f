#include "capture/convert/sample_trace.h"

/** Code without frame pointers leads the kernel astray, so the chain ends where it leaves code. */
static void add_user_chain(struct cursor chain, struct range_map *space, struct trace *trace)
{
	for (bool is_return = false; !cursor_at_end(&chain); is_return = true) {
		uint64_t address = cursor_u64(&chain);
		if (!address || address > -(uint64_t)4096)
			return;
		if (is_return && !range_map_find(space, address - 1)) {
			trace->root = FRAME_UNWIND_FAILED;
			return;
		}
		trace_add(trace, address, REALM_USER, is_return);
	}
}

static bool add_unwound(struct unwinder *unwinder, struct machine_state *state,
			struct range_map *space, const struct generated_finder *generated,
			struct cursor chain, struct trace *trace)
{
	uint64_t pc, sp;
	if (!state->architecture || !machine_get(state, state->architecture->pc, &pc) ||
	    !machine_get(state, state->architecture->sp, &sp))
		return false;
	// There are no user frames in the midst of an exec, nor in workers such as io_uring's.
	bool is_kernel_only =
		trace->len && (!pc || (cursor_at_end(&state->stack) && !range_map_find(space, pc)));
	if (!is_kernel_only)
		unwind(unwinder, state, space, generated, chain, trace);
	return true;
}

static void put_leaf_first(struct trace_entry leaf, struct trace *trace)
{
	if (trace->len && trace->entries[0].realm == REALM_NAMED && leaf.realm == REALM_USER)
		return;
	if (!trace->len || trace->entries[0].realm != leaf.realm) {
		trace_add(trace, 0, REALM_FOREIGN, false);
		memmove(trace->entries + 1, trace->entries, (trace->len - 1) * sizeof(leaf));
	}
	trace->entries[0] = leaf;
}

void sample_trace(struct unwinder *unwinder, struct raw_sample *sample, struct range_map *space,
		  const struct generated_finder *generated, struct trace *trace)
{
	if (sample->has_copy &&
	    add_unwound(unwinder, &sample->copy, space, generated, sample->chain, trace)) {
		trace->cookie = 0;
	} else {
		add_user_chain(sample->chain, space, trace);
		if (sample->has_copy && cursor_at_end(&sample->chain) && !trace->cookie)
			trace->root = FRAME_UNWIND_FAILED;
		else if (trace->len >= sample->cut_length)
			trace->root = FRAME_TRUNCATED;
	}
	if (sample->has_leaf)
		put_leaf_first(sample->leaf, trace);
}

void sample_trace_join(struct cursor chain, struct range_map *space, struct trace *trace)
{
	// A sample in user mode has its ip, with which the chain begins too.
	trace->len -= trace->len && trace->entries[trace->len - 1].realm == REALM_USER;
	add_user_chain(chain, space, trace);
}
