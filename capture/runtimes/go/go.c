#include "capture/runtimes/go/go.h"

#include "capture/runtimes/go/chain.h"
#include "capture/unwind/caller.h"

static enum go_outcome leave_by_chain(struct go_walk *go, bool has_record)
{
	return go->walk->architecture->word_size == sizeof(uint64_t) && walk_join_chain(go->walk)
		       ? go_follow_chain(go, has_record)
		       : GO_CUT;
}

static enum go_outcome leave_signal(struct go_walk *go)
{
	struct walk *walk = go->walk;
	if (walk->architecture->word_size != sizeof(uint64_t))
		return GO_CUT;
	g_autofree struct unwind_rule *rule = unwind_rule_for_sigreturn(walk->architecture);
	struct move move;
	if (walk_plan_by_rule(walk, rule, &move) != STEP_TAKEN)
		return GO_CUT;
	walk_take(walk, &move);
	walk->interrupted = go->has_link = true;
	return GO_AT_CALLER;
}

static enum go_outcome leave_by_table(struct go_walk *go, uint64_t sp)
{
	struct move move;
	enum step result = go_plan(go, sp, &move);
	if (result == STEP_PAST_COPY)
		return leave_by_chain(go, go_has_record(go));
	if (result == STEP_FAILED)
		return GO_LOST;
	go_take(go, &move);
	// Nothing called the code to which a signal handler returns.
	struct go_frame next;
	if (go->frame.role == GO_SIGNAL_HANDLER && go_frame_at(go->walk, move.pc, &next))
		go->walk->interrupted = next.role == GO_SIGNAL_RETURN;
	return GO_AT_CALLER;
}

/**
 * The frames of C are on the system stack. On the goroutine's, the callback's frame lies right on
 * that of the call to C, which is parked until the chain has been followed through those.
 */
static enum go_outcome leave_callback(struct go_walk *go, uint64_t sp)
{
	struct machine_state *state = go->walk->state;
	struct move move;
	if (go_plan(go, sp, &move) != STEP_TAKEN)
		return leave_by_chain(go, true);
	state->parked =
		(struct parked_stack){ state->stack, state->stack_address, move.sp, move.pc };
	enum go_outcome outcome = leave_by_chain(go, true);
	if (outcome != GO_CUT)
		return outcome;
	go->frame = (struct go_frame){ 0 };
	return go_resume(go) && go_add_gap(go) ? GO_AT_CALLER : GO_CUT;
}

/** For a function that has moved the stack pointer, most likely to another stack. */
static enum go_outcome leave_switch(struct go_walk *go, uint64_t sp)
{
	if (go_is_detached(go))
		return GO_WHOLE;
	if (go->frame.role == GO_CALLBACK)
		return leave_callback(go, sp);
	struct move move;
	if (go_plan_by_record(go, &move) == STEP_TAKEN) {
		go_take(go, &move);
		return GO_AT_CALLER;
	}
	return go_resume(go) ? GO_AT_CALLER : leave_by_chain(go, go->frame.frame_size);
}

static enum go_outcome leave(struct go_walk *go)
{
	uint64_t sp = go->walk->state->registers[go->walk->architecture->sp];
	if (go->frame.role == GO_OUTERMOST)
		return GO_WHOLE;
	if (go->frame.role == GO_SIGNAL_RETURN)
		return leave_signal(go);
	go->has_given_up |= go->frame.role == GO_SCHEDULER;
	if (go->frame.writes_sp && !go_is_on_own_stack(go))
		return leave_switch(go, sp);
	return go->walk->sp_is_guessed ? GO_LOST : leave_by_table(go, sp);
}

/** Returns whether the walk is handed back. */
static bool go_on(struct go_walk *go, enum go_outcome outcome)
{
	struct walk *walk = go->walk;
	while (outcome == GO_AT_CALLER) {
		uint64_t pc = walk->state->registers[walk->architecture->pc];
		go->callee = go->frame;
		if (go_frame_at(walk, walk_inside(walk), &go->frame))
			outcome = trace_add(go->trace, pc, REALM_USER, !walk->interrupted)
					  ? leave(go)
					  : GO_CUT;
		else if (!go->has_gap &&
			 (walk->interrupted || caller_fit(walk, pc, 0) != FIT_WRONG))
			return true;
		else
			outcome = GO_LOST;
	}
	if (outcome == GO_LOST)
		go->trace->root = FRAME_UNWIND_FAILED;
	else
		go->trace->root = outcome == GO_CUT || go->has_gap ? FRAME_TRUNCATED : 0;
	return false;
}

static bool unwind_go(struct walk *walk, struct trace *trace)
{
	return go_on(&(struct go_walk){ walk, trace, .has_link = walk->interrupted }, GO_AT_CALLER);
}

static void follow_chain(struct walk *walk, struct trace *trace)
{
	struct go_walk go = { walk, trace };
	go_frame_at(walk, trace->entries[trace->len - 1].address - 1, &go.frame);
	if (go_on(&go, go_follow_chain(&go, go.frame.frame_size)))
		trace->root = FRAME_TRUNCATED;
}

const struct runtime go_runtime = { go_program_read, go_program_free, go_program_claims, unwind_go,
				    follow_chain };
