#include "capture/runtimes/go/chain.h"

#include "capture/runtimes/go/hidden_caller.h"
#include "capture/unwind/caller.h"

bool go_add_gap(struct go_walk *go)
{
	go->has_gap = true;
	return trace_add(go->trace, 0, REALM_GAP, false);
}

static bool keeps_record(const struct walk *walk, const struct go_frame *frame)
{
	if (frame->program)
		return frame->frame_size &&
		       (frame->role != GO_FROM_C || walk->architecture->link == NO_REGISTER);
	const struct unwind_rule *rule =
		walk_rule_at(walk, range_map_find(walk->space, frame->inside), frame->inside);
	return rule && rule->frame_record;
}

/** Adds what lies between the walk's frame, which has no record, and @outer. */
static bool bridge(struct go_walk *go, const struct go_frame *outer)
{
	if (!go->frame.program || !outer->program)
		return false;
	struct trace_entry caller;
	if (go_find_hidden_caller(go->walk, &go->callee, &go->frame, outer, &caller))
		return trace_add(go->trace, caller.address, REALM_USER, caller.is_return);
	return go_add_gap(go);
}

/** Adds the chain's next frame, and moves there. */
static bool follow_link(struct go_walk *go, bool has_record)
{
	struct walk *walk = go->walk;
	uint64_t address = walk_strip_signature(walk, cursor_u64(&walk->chain.rest));
	// From Go 1.21 on, crosscall2 makes two records, and the inner one has no return address.
	if (go->frame.role == GO_FROM_C && !range_map_find(walk->space, address))
		address = cursor_u64(&walk->chain.rest);
	bool is_return = !has_record || go->frame.role != GO_INJECTED;
	struct go_frame outer;
	if (!go_frame_at(walk, address - is_return, &outer) &&
	    (caller_fit(walk, address, 0) != FIT_POSSIBLE ||
	     (go->frame.program && go->frame.role != GO_FROM_C)))
		return false;
	if (!has_record && !bridge(go, &outer))
		return false;
	// On arm64, some changes of stack load a frame pointer that another call left.
	if (has_record && go->frame.writes_sp && go->frame.role != GO_CALLBACK &&
	    !go_is_called_from(walk, &go->frame, address))
		return false;
	// Before Go 1.21, arm64's frame pointers lead on into the place from which a stack was
	// moved.
	if (has_record && is_return && walk->architecture->link != NO_REGISTER &&
	    outer.role != GO_OUTERMOST && caller_fit(walk, address, go->frame.inside) == FIT_WRONG)
		return false;
	go->callee = go->frame;
	go->frame = outer;
	go->has_given_up |= outer.role == GO_SCHEDULER;
	return trace_add(go->trace, address, REALM_USER, is_return);
}

enum go_outcome go_follow_chain(struct go_walk *go, bool has_record)
{
	go->walk->state->has_left_copy = true;
	for (;; has_record = keeps_record(go->walk, &go->frame)) {
		enum go_role role = go->frame.role;
		if (role == GO_OUTERMOST || go_is_detached(go))
			return GO_WHOLE;
		if (go->frame.writes_sp && go_resume(go))
			return GO_AT_CALLER;
		if (role == GO_SIGNAL_HANDLER || !follow_link(go, has_record))
			return GO_CUT;
	}
}
