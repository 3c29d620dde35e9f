#include "capture/unwind/caller.h"

#define STACK_ALIGNMENT 16
#define LIMIT_SAVED_SP_DEPTH 4096 // bytes

static const struct unwind_rule *rule_at(const struct walk *walk, uint64_t address)
{
	return walk_rule_at(walk, range_map_find(walk->space, address), address);
}

static bool is_signal_return(const struct walk *walk, uint64_t address)
{
	const struct unwind_rule *rule = rule_at(walk, address - 1);
	return rule && rule->kind == RULE_SIGNAL;
}

static enum fit fit_of_direct_call(const struct walk *walk, struct study *study, uint64_t target,
				   uint64_t callee)
{
	struct code_at code = walk_code_at(walk, callee);
	const struct reach *reach = study_reach(study, target);
	if (!reach)
		return FIT_POSSIBLE;
	if (code.study == study && reach_has(reach, code.address))
		return FIT_PROVEN;
	return reach->is_open ? FIT_POSSIBLE : FIT_WRONG;
}

enum fit caller_fit(const struct walk *walk, uint64_t return_address, uint64_t callee)
{
	struct code_at code = walk_code_at(walk, return_address - 1);
	if (!code.study)
		return code.is_mapped ? FIT_UNKNOWN : FIT_WRONG;
	struct call_site site = *study_call_site(code.study, code.address + 1);
	// A runtime patches its calls after it has written them down.
	if (code.is_generated)
		return site.is_direct || site.is_indirect ? FIT_POSSIBLE : FIT_UNKNOWN;
	if (site.is_direct && callee) {
		enum fit fit = fit_of_direct_call(walk, code.study, site.target, callee);
		if (fit != FIT_WRONG)
			return fit;
	}
	if (site.is_indirect || (site.is_direct && !callee) ||
	    is_signal_return(walk, return_address))
		return FIT_POSSIBLE;
	if (site.is_fiber_end)
		return FIT_END;
	return site.is_readable ? FIT_WRONG : FIT_UNKNOWN;
}

bool caller_is_absent(const struct walk *walk)
{
	struct code_at code = walk_code_at(walk, walk_inside(walk));
	return code.study && !walk->interrupted &&
	       study_call_site(code.study, code.address + 1)->is_thread_end;
}

static const struct guess *guess_here(const struct walk *walk, enum guess_method method)
{
	struct code_at code = walk_code_at(walk, walk_inside(walk));
	bool is_after_call = !walk->interrupted;
	const struct guess *guess =
		code.study ? study_guess(code.study, method, code.address + is_after_call,
					 is_after_call)
			   : NULL;
	return guess && guess->rule ? guess : NULL;
}

/** @guess, which may be NULL, does not outlast this. */
static enum step try_guess(struct walk *walk, const struct guess *guess, struct move *move)
{
	if (!guess)
		return STEP_FAILED;
	walk->must_restart |= walk->took_known_steps && !guess->rule->is_plain;
	enum step result = walk_plan_by_rule(walk, guess->rule, move);
	if (result == STEP_TAKEN)
		move->fit = caller_fit(walk, move->pc, walk_inside(walk));
	return result;
}

static bool is_same_move(const struct move *a, const struct move *b)
{
	return a->pc == b->pc && a->sp == b->sp;
}

bool caller_overrule(struct walk *walk, enum step result, struct move *move)
{
	const struct guess *guess =
		guess_here(walk, walk_doubts_table(walk) ? GUESS_BY_RETURN : GUESS_BY_NEAR_RETURN);
	if (!guess || guess->trust == TRUST_WEAK ||
	    (!walk_doubts_table(walk) && result == STEP_TAKEN &&
	     unwind_rule_is_frameless(guess->rule, walk->architecture)))
		return false;
	struct move other;
	if (try_guess(walk, guess, &other) != STEP_TAKEN || other.fit < FIT_POSSIBLE)
		return false;
	bool differs = result != STEP_TAKEN || !is_same_move(move, &other);
	if (differs && result == STEP_TAKEN && other.fit == FIT_POSSIBLE &&
	    caller_fit(walk, move->pc, walk_inside(walk)) == FIT_PROVEN)
		return false;
	walk->has_overruled |= differs;
	*move = other;
	return true;
}

/**
 * OpenSSL's SHA-2 moves its frame down in a loop and takes a copy of the saved stack pointer along.
 * The first one is still in the frame: a word that points up the stack, at a return address.
 */
bool caller_find_saved_sp(struct walk *walk, struct move *move)
{
	struct machine_state *state = walk->state;
	uint64_t inside = walk_inside(walk), sp = state->registers[walk->architecture->sp], word;
	bool is_found = false;
	for (uint64_t at = sp;
	     !is_found && at - sp < LIMIT_SAVED_SP_DEPTH && machine_read(state, at, &word);
	     at += walk->architecture->word_size) {
		if (word <= at || word - sp > cursor_left(&state->stack))
			continue;
		const struct unwind_rule *rule = rule_at(walk, inside);
		state->red_zone_guess = word;
		is_found = rule && walk_plan_by_rule(walk, rule, move) == STEP_TAKEN &&
			   (move->fit = caller_fit(walk, move->pc, inside)) >= FIT_POSSIBLE;
		state->red_zone_guess = 0;
	}
	return is_found;
}

/** The guesses for one frame. */
struct contest {
	const struct move *of_table; // which does not fit; or NULL
	struct move best;	     // none while its fit is FIT_WRONG
	bool is_settled, is_sure, is_past_copy;
};

/**
 * Of two that fit alike, the farther is likely the caller's own return address. Or it is the same,
 * and the nearer is the copy that a function with an aligned stack makes.
 */
static void enter(struct contest *contest, const struct move *move)
{
	const struct move *best = &contest->best;
	if (best->fit == FIT_WRONG || move->fit >= FIT_PROVEN ||
	    (move->sp < best->sp && move->pc != best->pc))
		contest->best = *move;
	contest->is_settled = move->fit >= FIT_PROVEN;
}

static void try_method(struct walk *walk, enum guess_method method, struct contest *contest)
{
	const struct guess *guess = guess_here(walk, method);
	enum trust trust = guess ? guess->trust : TRUST_WEAK;
	struct move move;
	enum step result = try_guess(walk, guess, &move);
	contest->is_past_copy |=
		result == STEP_PAST_COPY && (trust > TRUST_WEAK || method == GUESS_BY_PROLOGUE);
	contest->is_settled = result == STEP_PAST_COPY && trust == TRUST_CERTAIN;
	if (result != STEP_TAKEN)
		return;

	// What has two witnesses holds without a call: some threads and coroutines end with a null
	// return address, and Go makes calls from signal handlers.
	bool is_confirmed = contest->of_table && method != GUESS_FRAMELESS &&
			    is_same_move(contest->of_table, &move);
	if (!move.pc && !walk->is_shaky && (is_confirmed || trust == TRUST_CERTAIN))
		move.fit = FIT_END;
	if (is_confirmed || (trust > TRUST_WEAK && move.fit != FIT_WRONG)) {
		contest->best = move;
		contest->is_settled = contest->is_sure = true;
	} else if (move.fit >= (method == GUESS_FRAMELESS ? FIT_PROVEN : FIT_POSSIBLE)) {
		enter(contest, &move);
	}
}

static void try_instructions(struct walk *walk, struct contest *contest)
{
	static const uint8_t methods[] = { GUESS_BY_RETURN, GUESS_BY_PROLOGUE, GUESS_BY_TAIL_CALL,
					   GUESS_FRAMELESS };
	for (size_t i = 0; i < sizeof(methods) - !walk->interrupted && !contest->is_settled; i++)
		try_method(walk, methods[i], contest);
}

static void try_frame_pointer(struct walk *walk, enum fit least, struct contest *contest)
{
	if (contest->is_settled)
		return;
	struct move move;
	enum step result = walk_plan_by_frame_pointer(walk, &move);
	contest->is_past_copy |= result == STEP_PAST_COPY && least < FIT_PROVEN;
	if (result == STEP_TAKEN &&
	    (move.fit = caller_fit(walk, move.pc, walk_inside(walk))) >= least)
		enter(contest, &move);
}

/**
 * Of a thread that is read from outside, the frame pointer is not known. The prologue tells the
 * size of a fixed frame. In one that has grown, the record is the first that is proven to be its
 * own.
 */
static void try_without_frame_pointer(struct walk *walk, struct contest *contest)
{
	struct machine_state *state = walk->state;
	const struct architecture *architecture = walk->architecture;
	uint64_t fp, sp = state->registers[architecture->sp];
	if (contest->is_settled || machine_get(state, architecture->fp, &fp))
		return;
	try_method(walk, GUESS_BY_FRAME_SIZE, contest);
	if (contest->best.fit != FIT_WRONG)
		return;
	uint64_t known = state->known, end = state->stack_address + cursor_left(&state->stack);
	for (fp = sp; !contest->is_settled && fp + 2 * (uint64_t)architecture->word_size <= end;
	     fp += architecture->word_size) {
		machine_set(state, architecture->fp, fp);
		try_frame_pointer(walk, FIT_PROVEN, contest);
	}
	state->known = known;
}

static enum step conclude(struct walk *walk, const struct contest *contest, struct move *move)
{
	if (contest->best.fit == FIT_WRONG && !(contest->is_sure && contest->best.pc))
		return contest->is_past_copy ? STEP_PAST_COPY : STEP_FAILED;
	*move = contest->best;
	walk->is_shaky |= !contest->is_sure;
	return STEP_TAKEN;
}

/**
 * A leaf may not have made a frame record, and then its caller is in the link register alone. But
 * after a call of its own that register points back into the leaf, so it is believed only if it
 * leads to code with rules, which must be another function.
 */
static bool plan_by_link_register(const struct walk *walk, struct move *move)
{
	struct machine_state *state = walk->state;
	const struct architecture *architecture = walk->architecture;
	uint64_t link, fp, saved;
	if (!machine_get(state, architecture->link, &link))
		return false;
	link = walk_strip_signature(walk, link);
	if (machine_get(state, architecture->fp, &fp) &&
	    machine_read(state, fp + architecture->word_size, &saved) &&
	    walk_strip_signature(walk, saved) == link)
		return false;
	*move = (struct move){ link, state->registers[architecture->sp], .sp_is_guessed = true };
	return rule_at(walk, link - 1);
}

/** Whether @move leads to compiled code, whose own caller is compiled code too. */
static bool leads_on(const struct walk *walk, const struct move *move)
{
	struct machine_state state = *walk->state;
	struct walk ahead = *walk;
	ahead.state = &state;
	walk_take(&ahead, move);
	ahead.interrupted = false;
	const struct unwind_rule *rule = rule_at(walk, move->pc - 1);
	struct move next;
	return rule && rule->kind == RULE_CALL &&
	       walk_plan_by_rule(&ahead, rule, &next) == STEP_TAKEN && rule_at(walk, next.pc - 1) &&
	       caller_fit(walk, next.pc, move->pc - 1) >= FIT_POSSIBLE;
}

/** Until an x86 leaf has set its frame pointer, and once it has restored it, that skips a call. */
static bool plan_by_top_of_stack(const struct walk *walk, struct move *move)
{
	struct machine_state *state = walk->state;
	unsigned word = walk->architecture->word_size;
	uint64_t sp = state->registers[walk->architecture->sp], top, fp;
	if (!machine_read(state, sp, &top))
		return false;
	*move = (struct move){ top, sp + word };
	if (machine_get(state, walk->architecture->fp, &fp) && top == fp) {
		move->sp += word;
		return machine_read(state, sp + word, &move->pc);
	}
	// The word may be left over from an earlier call, so more is asked of it.
	return move->sp % STACK_ALIGNMENT == 0 && leads_on(walk, move);
}

/** For a leaf whose instructions are not at hand. */
static bool plan_blindly(const struct walk *walk, struct move *move)
{
	bool is_planned = walk->architecture->link == NO_REGISTER
				  ? plan_by_top_of_stack(walk, move)
				  : plan_by_link_register(walk, move);
	return is_planned &&
	       (move->fit = caller_fit(walk, move->pc, walk_inside(walk))) != FIT_WRONG;
}

enum step caller_guess(struct walk *walk, struct move *move)
{
	struct contest contest = { 0 };
	if (walk_code_at(walk, walk_inside(walk)).study)
		try_instructions(walk, &contest);
	else if (walk->interrupted && plan_blindly(walk, move))
		return STEP_TAKEN;
	try_frame_pointer(walk, FIT_UNKNOWN, &contest);
	try_without_frame_pointer(walk, &contest);
	return conclude(walk, &contest, move);
}

// Without the leaf's instructions, the word cannot be told from one that an earlier call left.
bool caller_may_be_skipped(const struct walk *walk, const struct move *move)
{
	const struct architecture *architecture = walk->architecture;
	uint64_t sp = walk->state->registers[architecture->sp], top;
	return walk->interrupted && architecture->link == NO_REGISTER &&
	       move->sp > sp + 2 * (uint64_t)architecture->word_size &&
	       !walk_code_at(walk, walk_inside(walk)).study &&
	       machine_read(walk->state, sp, &top) && !rule_at(walk, top - 1) &&
	       caller_fit(walk, top, 0) == FIT_UNKNOWN;
}

enum step caller_mend(struct walk *walk, enum step result, bool has_frame_record, struct move *move)
{
	bool has_move = result == STEP_TAKEN;
	if (has_move && !move->pc && has_frame_record) {
		move->fit = FIT_END;
		return STEP_TAKEN;
	}
	struct contest contest = { has_move ? move : NULL };
	try_instructions(walk, &contest);
	try_frame_pointer(walk, has_frame_record ? FIT_UNKNOWN : FIT_PROVEN, &contest);
	try_without_frame_pointer(walk, &contest);
	return conclude(walk, &contest, move);
}
