#include "capture/unwind/unwind.h"

#include "base/hash.h"
#include "base/prefetch.h"
#include "capture/unwind/caller.h"
#include "capture/unwind/code_file.h"
#include "capture/unwind/runtime.h"

#define WORD sizeof(uint64_t)
#define KNOWN_STEP_BITS 13
#define MAX_MARK_DEPTH 512
#define PREFETCH_SIZE (4 * KIB)

/**
 * A return address that fits its code. If its rule is plain, also that, in a form that needs no
 * search and no other register. Otherwise the rest is zero.
 */
struct known_step {
	uint64_t pc, space_version;
	int32_t cfa_offset;
	uint8_t pc_depth, fp_depth; // in words below the CFA; 0 if the frame pointer is unchanged
	bool counts_from_fp;
};

struct unwinder {
	struct known_step steps[1 << KNOWN_STEP_BITS];
};

struct unwinder *unwinder_new(void)
{
	return g_new0(struct unwinder, 1);
}

void unwinder_free(struct unwinder *unwinder)
{
	g_free(unwinder);
}

static const struct runtime *runtime_at(const struct walk *walk, const struct range *range,
					uint64_t address)
{
	const struct runtime_host *host = walk->generated ? walk->generated->host : NULL;
	const struct runtime *runtime = host ? runtime_host_claimant(host, address) : NULL;
	if (runtime)
		return runtime;
	struct code_file *file = range ? range->item : NULL;
	runtime = file ? code_file_runtime(file) : NULL;
	return runtime && runtime->claims &&
			       runtime->claims(file->runtime_code, walk->architecture,
					       range_offset(range, address))
		       ? runtime
		       : NULL;
}

/** Goes on along the chain while every function keeps a frame record, so that none is skipped. */
static enum frame_kind follow_chain(struct walk *walk, struct trace *trace)
{
	uint64_t callee = walk_inside(walk);
	for (;;) {
		const struct range *range = range_map_find(walk->space, callee);
		const struct runtime *runtime = runtime_at(walk, range, callee);
		if (runtime && !runtime->follow_chain)
			return FRAME_TRUNCATED;
		if (runtime) {
			runtime->follow_chain(walk, trace);
			return trace->root;
		}
		const struct unwind_rule *rule = walk_rule_at(walk, range, callee);
		if (rule && rule->kind == RULE_OUTERMOST)
			return 0;
		if ((rule && !rule->frame_record) || cursor_at_end(&walk->chain.rest))
			return FRAME_TRUNCATED;
		uint64_t address = walk_strip_signature(walk, cursor_u64(&walk->chain.rest));
		enum fit fit = caller_fit(walk, address, rule ? 0 : callee);
		if (fit == FIT_WRONG || !trace_add(trace, address, REALM_USER, fit != FIT_END))
			return FRAME_TRUNCATED;
		if (fit == FIT_END)
			return 0;
		callee = address - 1;
	}
}

static struct known_step *known_step_at(const struct walk *walk, uint64_t pc)
{
	return &walk->unwinder->steps[hash_slot(pc, KNOWN_STEP_BITS)];
}

static bool is_known(const struct walk *walk, const struct known_step *step, uint64_t pc)
{
	return step->pc == pc && step->space_version == walk->space->version;
}

/** As caller_fit(), for a return address that tables gave. */
static enum fit fit_by_memory(const struct walk *walk, uint64_t pc)
{
	struct known_step *step = walk->unwinder ? known_step_at(walk, pc) : NULL;
	if (step && is_known(walk, step, pc))
		return FIT_POSSIBLE;
	enum fit fit = caller_fit(walk, pc, 0);
	if (step && fit == FIT_POSSIBLE)
		*step = (struct known_step){ pc, walk->space->version };
	return fit;
}

static void remember_step(const struct walk *walk, uint64_t pc, const struct unwind_rule *rule)
{
	uint32_t pc_depth = unwind_rule_saved_depth(rule, rule->return_register);
	uint32_t fp_depth = unwind_rule_saved_depth(rule, walk->architecture->fp);
	struct known_step step = { pc,
				   walk->space->version,
				   (int32_t)rule->cfa.offset,
				   pc_depth / WORD,
				   fp_depth / WORD,
				   rule->cfa.base == walk->architecture->fp };
	if (step.cfa_offset == rule->cfa.offset && step.pc_depth * WORD == pc_depth &&
	    step.fp_depth * WORD == fp_depth)
		*known_step_at(walk, pc) = step;
}

static inline uint64_t word_below(const uint8_t *above, unsigned depth)
{
	uint64_t word;
	memcpy(&word, above - depth * WORD, WORD);
	return le64toh(word);
}

/** Adds frames for as long as their steps are known, and lead to known return addresses. */
static void take_known_steps(struct walk *walk, struct trace *trace)
{
	struct machine_state *state = walk->state;
	const struct architecture *architecture = walk->architecture;
	uint64_t pc = state->registers[architecture->pc], sp = state->registers[architecture->sp];
	uint64_t fp, size = cursor_left(&state->stack);
	const struct known_step *step = known_step_at(walk, pc);
	if (walk->interrupted || walk->sp_is_guessed || !is_known(walk, step, pc) ||
	    !machine_get(state, architecture->fp, &fp))
		return;

	uint32_t len = trace->len;
	for (; len < TRACE_CAPACITY; len++) {
		uint64_t cfa = (step->counts_from_fp ? fp : sp) + step->cfa_offset;
		uint64_t top = cfa - state->stack_address;
		if (cfa <= sp || top > size || top < MAX(step->pc_depth, step->fp_depth) * WORD)
			break;
		const uint8_t *above = state->stack.at + top;
		uint64_t caller = walk_strip_signature(walk, word_below(above, step->pc_depth));
		const struct known_step *next = known_step_at(walk, caller);
		if (!is_known(walk, next, caller))
			break;
		trace->entries[len] = (struct trace_entry){ pc, REALM_USER, true };
		uint64_t saved_fp = word_below(above, step->fp_depth ?: 1);
		fp = step->fp_depth ? saved_fp : fp;
		pc = caller;
		sp = cfa;
		step = next;
	}
	if (len == trace->len)
		return;
	trace->len = len;
	walk->took_known_steps = true;
	state->known = 0;
	machine_set(state, architecture->pc, pc);
	machine_set(state, architecture->sp, sp);
	machine_set(state, architecture->fp, fp);
}

static bool is_in_file(const struct range *range)
{
	return range->item && code_file_rules(range->item);
}

static enum step plan_by_table(struct walk *walk, const struct unwind_rule *rule, struct move *move)
{
	enum step result = walk_plan_by_rule(walk, rule, move);
	move->fit = FIT_UNKNOWN;
	if (rule->kind == RULE_SIGNAL)
		return result;
	bool has_frame_record = rule->frame_record;
	if (result == STEP_PAST_COPY && walk->state->read_red_zone)
		return caller_find_saved_sp(walk, move)
			       ? STEP_TAKEN
			       : caller_mend(walk, STEP_FAILED, has_frame_record, move);
	// Assembly that declares rules often leaves them as they are at its first instruction.
	bool is_suspect = walk->interrupted && (result == STEP_PAST_COPY ||
						unwind_rule_is_frameless(rule, walk->architecture));
	if ((is_suspect || walk_doubts_table(walk)) && caller_overrule(walk, result, move))
		return STEP_TAKEN;
	if (result == STEP_TAKEN)
		move->fit = fit_by_memory(walk, move->pc);
	if (result == STEP_PAST_COPY || (result == STEP_TAKEN && move->fit != FIT_WRONG))
		return result;
	return caller_mend(walk, result, has_frame_record, move);
}

static enum frame_kind walk_stack(struct walk *walk, struct trace *trace)
{
	const uint64_t *registers = walk->state->registers;
	struct move move;
	for (bool is_leaf = true, fits = false;; is_leaf = false) {
		if (walk->unwinder)
			take_known_steps(walk, trace);
		uint64_t pc = registers[walk->architecture->pc], inside = walk_inside(walk);
		const struct range *range = range_map_find(walk->space, inside);
		if (!range && !is_leaf)
			return FRAME_UNWIND_FAILED;
		const struct runtime *runtime = runtime_at(walk, range, inside);
		if (runtime) {
			if (!runtime->unwind(walk, trace))
				return trace->root;
			fits = false;
			continue;
		}

		// Nothing called the code to which a signal handler returns.
		const struct unwind_rule *rule = walk_rule_at(walk, range, inside);
		bool is_signal = rule && rule->kind == RULE_SIGNAL;
		if (!trace_add(trace, pc, REALM_USER, !walk->interrupted && !is_signal))
			return FRAME_TRUNCATED;
		if (rule ? rule->kind == RULE_OUTERMOST : caller_is_absent(walk))
			return 0;
		walk->must_restart = rule && !rule->is_plain && walk->took_known_steps;
		// Generated code changes while the address space stays the same.
		if (fits && rule && rule->is_plain && walk->unwinder && is_in_file(range))
			remember_step(walk, pc, rule);

		enum step result =
			rule ? plan_by_table(walk, rule, &move) : caller_guess(walk, &move);
		if (result == STEP_FAILED || walk->must_restart)
			return FRAME_UNWIND_FAILED;
		if (result == STEP_PAST_COPY)
			return registers[walk->architecture->fp] >=
						       registers[walk->architecture->sp] &&
					       walk_join_chain(walk)
				       ? follow_chain(walk, trace)
				       : FRAME_TRUNCATED;
		if (!rule && caller_may_be_skipped(walk, &move))
			walk->has_gap = trace_add(trace, 0, REALM_GAP, false);
		walk_take(walk, &move);
		if (move.fit == FIT_END)
			return !move.pc || trace_add(trace, move.pc, REALM_USER, false)
				       ? 0
				       : FRAME_TRUNCATED;
		fits = move.fit >= FIT_POSSIBLE;
		walk->interrupted = is_signal;
	}
}

/** @state is at the outermost frame. */
static struct stack_top find_top(struct machine_state *state)
{
	const struct architecture *architecture = state->architecture;
	struct stack_top top = { state->registers[architecture->sp],
				 (uint32_t)state->registers[architecture->pc] };
	uint64_t word;
	while (top.mark && (top.mark_depth += architecture->word_size) <= MAX_MARK_DEPTH &&
	       machine_read(state, top.end - top.mark_depth, &word))
		if ((uint32_t)word == top.mark)
			return top;
	return (struct stack_top){ 0 };
}

/** Walks from @leaf, after @len entries of @trace. Returns whether it overruled a table. */
static bool walk_from(const struct walk *start, const struct machine_state *leaf, uint32_t len,
		      struct trace *trace)
{
	for (struct unwinder *unwinder = start->unwinder;; unwinder = NULL) {
		struct walk walk = *start;
		walk.unwinder = unwinder;
		*walk.state = *leaf;
		trace->len = len;
		trace->root = walk_stack(&walk, trace) ?: walk.has_gap ? FRAME_TRUNCATED : 0;
		if (!walk.must_restart)
			return walk.has_overruled;
	}
}

void unwind(struct unwinder *unwinder, struct machine_state *state, struct range_map *space,
	    const struct generated_finder *generated, struct cursor chain, struct trace *trace)
{
	// Each frame's place depends on the one before, so the copy would be fetched line by line.
	prefetch(state->stack.at, MIN(cursor_left(&state->stack), PREFETCH_SIZE));
	state->stack_address = state->registers[state->architecture->sp];
	const struct machine_state leaf = *state;
	uint32_t len = trace->len;

	cursor_u64(&chain); // the pc
	bool has_plain_words = state->architecture->word_size == WORD && !state->stack.big_endian;
	struct walk walk = { has_plain_words ? unwinder : NULL,
			     state,
			     state->architecture,
			     space,
			     generated,
			     .interrupted = true,
			     .chain = { chain, state->registers[state->architecture->fp] } };
	walk_from(&walk, &leaf, len, trace);
	// A wrong rule may lead to a return address that an earlier call left, and only later to a
	// failure or to some zero.
	struct walk doubting = walk;
	if (trace->root == FRAME_UNWIND_FAILED) {
		doubting.doubted = DOUBTED_EVERYWHERE;
		doubting.unwinder = NULL;
		if (walk_from(&doubting, &leaf, len, trace) && trace->root)
			walk_from(&walk, &leaf, len, trace);
	} else if (!trace->root && !state->registers[state->architecture->pc]) {
		doubting.doubted = DOUBTED_IN_LEAF;
		walk_from(&doubting, &leaf, len, trace);
	}
	if (!trace->root && !state->read_past_copy && !state->has_left_copy)
		trace->top = find_top(state);
}
