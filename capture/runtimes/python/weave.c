#include "capture/runtimes/python/weave.h"

#define EDGE_DEPTH 2 // how far below the loop its first and last instructions call

struct weaver {
	struct trace *trace;
	const GArray *frames;
	uint32_t next;
};

static bool is_call(const struct python_loop *loop, const struct trace_entry *entry)
{
	return entry->realm == REALM_USER &&
	       python_is_in_loop(loop->interpreter, entry->address - entry->is_return - loop->bias);
}

uint32_t python_count_calls(const struct python_loop *loop, const struct trace *trace)
{
	uint32_t nr_calls = 0;
	for (uint32_t i = 0; i < trace->len; i++)
		nr_calls += is_call(loop, &trace->entries[i]);
	return nr_calls;
}

/** Adds the frames of @nr_runs calls. Returns false if they end before that. */
static bool add_runs(struct weaver *weaver, uint32_t nr_runs)
{
	for (; nr_runs && weaver->next < weaver->frames->len; weaver->next++) {
		struct python_frame frame =
			g_array_index(weaver->frames, struct python_frame, weaver->next);
		if (frame.place)
			trace_add_named(weaver->trace, frame.place);
		nr_runs -= frame.is_entry;
	}
	return !nr_runs;
}

static bool is_near_leaf(const struct python_loop *loop, const struct trace *trace)
{
	for (uint32_t i = 0, depth = 0; i < trace->len && depth < EDGE_DEPTH; i++) {
		if (is_call(loop, &trace->entries[i]))
			return true;
		depth += trace->entries[i].realm == REALM_USER;
	}
	return false;
}

/**
 * Calls and runs are paired from the inside, since a greenlet has calls below its outermost frame.
 * Where both stacks are whole, their lengths may show that the innermost call is special.
 */
static uint32_t count_first_runs(const struct python_loop *loop, const struct python_stack *stack,
				 const struct trace *trace, uint32_t nr_calls)
{
	if (trace->root || stack->root)
		return 1;
	// It is beginning or ending, and has no frame.
	if (nr_calls == stack->nr_entries + 1 && is_near_leaf(loop, trace))
		return 0;
	// An exception on its way into nested generators links their frames without running them.
	return stack->nr_entries > nr_calls ? stack->nr_entries - nr_calls + 1 : 1;
}

void python_weave(const struct python_loop *loop, const struct python_stack *stack,
		  struct trace *trace)
{
	struct weaver weaver = { trace, stack->frames };
	uint32_t nr_calls = python_count_calls(loop, trace), len = trace->len;
	uint32_t nr_runs = count_first_runs(loop, stack, trace, nr_calls);
	g_autofree struct trace_entry *native = g_memdup2(trace->entries, len * sizeof(*native));
	trace->len = 0;
	for (uint32_t i = 0; i < len; i++) {
		const struct trace_entry *entry = &native[i];
		trace_add(trace, entry->address, entry->realm, entry->is_return);
		if (!is_call(loop, entry))
			continue;
		if (!add_runs(&weaver, nr_runs) && stack->root) {
			trace->root = stack->root;
			return;
		}
		nr_runs = 1;
	}
	if (weaver.next == stack->frames->len)
		return;
	// The native frames that lead on to these are not known.
	trace_add(trace, 0, REALM_GAP, false);
	add_runs(&weaver, UINT32_MAX);
	trace->root = trace->root ?: FRAME_TRUNCATED;
}
