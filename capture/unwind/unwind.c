#include "capture/unwind/unwind.h"

#include "base/prefetch.h"
#include "capture/unwind/code_file.h"

// A frame pointer farther than this above the stack pointer is some other value.
#define MAX_FRAME_SIZE (64 * MIB)

#define WORD sizeof(uint64_t)
#define KNOWN_STEP_BITS 13
#define MAX_MARK_DEPTH 512
#define PREFETCH_SIZE (4 * KIB)

enum step {
	STEP_TAKEN,
	STEP_PAST_COPY,
	STEP_FAILED,
};

/** The plain rule at a return address, in a form that needs no search and no other register. */
struct known_step {
	uint64_t pc, space_version;
	int32_t cfa_offset;
	uint8_t pc_depth, fp_depth; // in words below the CFA; 0 if the frame pointer is unchanged
	bool counts_from_fp;
};

struct unwinder {
	struct known_step steps[1 << KNOWN_STEP_BITS];
};

struct walk {
	struct unwinder *unwinder; // NULL to follow every rule in full
	struct machine_state *state;
	const struct architecture *architecture;
	struct range_map *space;
	bool interrupted;   // the pc is not a return address, so the frame may be half made
	bool sp_is_guessed; // a frame pointer does not tell where an arm64 frame ends
	bool has_hurried;   // known steps were taken, which lose the other registers
	bool must_restart;  // and then a rule came that may need those
};

struct unwinder *unwinder_new(void)
{
	return g_new0(struct unwinder, 1);
}

void unwinder_free(struct unwinder *unwinder)
{
	g_free(unwinder);
}

static const struct unwind_rule *rule_at(const struct walk *walk, const struct range *range,
					 uint64_t address)
{
	struct rule_cache *rules = range && range->item ? code_file_rules(range->item) : NULL;
	return rules ? rule_cache_find(rules, range_offset(range, address), walk->architecture)
		     : NULL;
}

/** The signature fills the bits above the address, of which kernels have 48 or fewer. */
static inline uint64_t strip_signature(const struct walk *walk, uint64_t address)
{
	static const uint8_t address_bits[] = { 48, 47, 42, 39 };
	if (!walk->architecture->signs_return_addresses)
		return address;
	for (size_t i = 0; i < G_N_ELEMENTS(address_bits); i++) {
		uint64_t stripped = address & (((uint64_t)1 << address_bits[i]) - 1);
		if (range_map_find(walk->space, stripped))
			return stripped;
	}
	return address;
}

static inline bool follow(struct machine_state *state, const struct recipe *recipe, uint64_t cfa,
			  uint64_t *value)
{
	if (recipe->base == BASE_CFA) {
		*value = cfa + recipe->offset;
	} else if (recipe->base == BASE_EXPRESSION) {
		if (!machine_evaluate(state, recipe->ops, recipe->nr_ops, cfa, value))
			return false;
	} else {
		if (!machine_get(state, recipe->base, value))
			return false;
		*value += recipe->offset;
	}
	if (!recipe->in_memory)
		return true;
	// In an epilogue the rules still name slots that have been popped, and the kernel copies
	// nothing below the stack pointer. The register has its caller's value again by then.
	if (G_UNLIKELY(state->stack_address - *value - 1 < 128))
		return recipe->target != state->architecture->pc &&
		       machine_get(state, recipe->target, value);
	return machine_read(state, *value, value);
}

static enum step failure(const struct machine_state *state)
{
	return state->read_past_copy ? STEP_PAST_COPY : STEP_FAILED;
}

static bool find_cfa(struct walk *walk, const struct unwind_rule *rule, uint64_t *cfa)
{
	if (walk->sp_is_guessed && rule->frame_record &&
	    machine_get(walk->state, walk->architecture->fp, cfa)) {
		*cfa += rule->frame_record;
		walk->sp_is_guessed = false;
		return true;
	}
	return follow(walk->state, &rule->cfa, 0, cfa);
}

/** Leaves the registers as they were unless the step is taken. */
static enum step step_by_rule(struct walk *walk, const struct unwind_rule *rule)
{
	struct machine_state *state = walk->state;
	const struct architecture *architecture = walk->architecture;
	uint64_t cfa, values[MAX_REGISTERS], found = 0, pc = 0;
	state->read_past_copy = false;
	if (!find_cfa(walk, rule, &cfa))
		return failure(state);
	// Stacks grow down. Only a signal can move to another stack.
	if (rule->kind == RULE_CALL &&
	    cfa < state->registers[architecture->sp] + !walk->interrupted)
		return STEP_FAILED;

	bool has_pc = walk->interrupted && rule->return_register != architecture->pc &&
		      machine_get(state, rule->return_register, &pc);
	for (unsigned i = 0; i < rule->nr_recipes; i++) {
		bool ok = follow(state, &rule->recipes[i], cfa, &values[i]);
		found |= (uint64_t)ok << i;
		if (rule->recipes[i].target == rule->return_register) {
			has_pc = ok;
			pc = ok ? values[i] : 0;
		}
	}
	if (!has_pc)
		return failure(state);

	machine_set(state, architecture->sp, cfa);
	for (unsigned i = 0; i < rule->nr_recipes; i++) {
		if (found >> i & 1)
			machine_set(state, rule->recipes[i].target, values[i]);
		else
			machine_forget(state, rule->recipes[i].target);
	}
	machine_set(state, architecture->pc, strip_signature(walk, pc));
	return STEP_TAKEN;
}

static enum step step_by_frame_pointer(struct walk *walk)
{
	struct machine_state *state = walk->state;
	const struct architecture *architecture = walk->architecture;
	unsigned word = architecture->word_size;
	uint64_t fp, caller_fp, pc;
	if (!machine_get(state, architecture->fp, &fp) || fp % word ||
	    fp - state->registers[architecture->sp] > MAX_FRAME_SIZE)
		return STEP_FAILED;
	if (!machine_read(state, fp, &caller_fp) || !machine_read(state, fp + word, &pc))
		return STEP_PAST_COPY;

	state->known = 0;
	machine_set(state, architecture->fp, caller_fp);
	machine_set(state, architecture->sp, fp + 2 * word);
	machine_set(state, architecture->pc, strip_signature(walk, pc));
	walk->sp_is_guessed = architecture->link != NO_REGISTER;
	return STEP_TAKEN;
}

/**
 * A leaf without rules may not have made a frame record, and then its caller is in the link
 * register alone. But after a call of its own that register points back into the leaf, so it is
 * believed only if it leads to code with rules, which must be another function.
 */
static bool step_by_link_register(struct walk *walk)
{
	struct machine_state *state = walk->state;
	const struct architecture *architecture = walk->architecture;
	uint64_t link, fp, saved;
	if (!walk->interrupted || !machine_get(state, architecture->link, &link))
		return false;
	link = strip_signature(walk, link);
	if (machine_get(state, architecture->fp, &fp) &&
	    machine_read(state, fp + architecture->word_size, &saved) &&
	    strip_signature(walk, saved) == link)
		return false;
	if (!rule_at(walk, range_map_find(walk->space, link - 1), link - 1))
		return false;
	machine_set(state, architecture->pc, link);
	walk->sp_is_guessed = true;
	return true;
}

static enum step step(struct walk *walk, const struct unwind_rule *rule)
{
	if (rule) {
		enum step result = step_by_rule(walk, rule);
		if (result != STEP_FAILED || !rule->frame_record)
			return result;
	} else if (step_by_link_register(walk)) {
		return STEP_TAKEN;
	}
	return step_by_frame_pointer(walk);
}

/**
 * Steps @chain past the frames that have been unwound, by repeating the kernel's walk from
 * @first_fp inside the copy. Fails unless that walk comes to the frame at which we are.
 */
static bool join_chain(const struct walk *walk, uint64_t first_fp, struct cursor *chain)
{
	uint64_t wanted;
	if (!machine_get(walk->state, walk->architecture->fp, &wanted) ||
	    wanted < walk->state->registers[walk->architecture->sp])
		return false;
	cursor_u64(chain);
	for (uint64_t fp = first_fp; fp != wanted && !cursor_failed(chain); cursor_u64(chain))
		if (!machine_read(walk->state, fp, &fp))
			return false;
	return !cursor_failed(chain);
}

/** Goes on along @chain for as long as every function keeps a frame record, so none is skipped. */
static enum frame_kind follow_chain(const struct walk *walk, const struct unwind_rule *rule,
				    struct cursor chain, struct trace *trace)
{
	while ((!rule || rule->frame_record) && !cursor_at_end(&chain)) {
		uint64_t address = strip_signature(walk, cursor_u64(&chain));
		const struct range *range = range_map_find(walk->space, address - 1);
		if (!range || !trace_add(trace, address, REALM_USER, true))
			break;
		rule = rule_at(walk, range, address - 1);
	}
	return rule && rule->kind == RULE_OUTERMOST ? 0 : FRAME_TRUNCATED;
}

static struct known_step *known_step_at(const struct walk *walk, uint64_t pc)
{
	return &walk->unwinder->steps[pc * 0x9e3779b97f4a7c15 >> (64 - KNOWN_STEP_BITS)];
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

/** Adds frames for as long as their steps are known and nothing is unusual. */
static void take_known_steps(struct walk *walk, struct trace *trace)
{
	struct machine_state *state = walk->state;
	const struct architecture *architecture = walk->architecture;
	uint64_t pc = state->registers[architecture->pc], sp = state->registers[architecture->sp];
	uint64_t fp, version = walk->space->version, size = cursor_left(&state->stack);
	if (walk->interrupted || walk->sp_is_guessed || !machine_get(state, architecture->fp, &fp))
		return;

	uint32_t len = trace->len;
	for (; len < TRACE_CAPACITY; len++) {
		const struct known_step *step = known_step_at(walk, pc);
		uint64_t cfa = (step->counts_from_fp ? fp : sp) + step->cfa_offset;
		uint64_t top = cfa - state->stack_address;
		if (step->pc != pc || step->space_version != version || cfa <= sp || top > size ||
		    top < MAX(step->pc_depth, step->fp_depth) * WORD)
			break;
		const uint8_t *above = state->stack.at + top;
		uint64_t caller = strip_signature(walk, word_below(above, step->pc_depth));
		if (!caller)
			break;
		trace->entries[len] = (struct trace_entry){ pc, REALM_USER, true };
		uint64_t saved_fp = word_below(above, step->fp_depth ?: 1);
		fp = step->fp_depth ? saved_fp : fp;
		pc = caller;
		sp = cfa;
	}
	if (len == trace->len)
		return;
	trace->len = len;
	walk->has_hurried = true;
	state->known = 0;
	machine_set(state, architecture->pc, pc);
	machine_set(state, architecture->sp, sp);
	machine_set(state, architecture->fp, fp);
}

static enum frame_kind walk_stack(struct walk *walk, struct cursor chain, struct trace *trace)
{
	const uint64_t *registers = walk->state->registers;
	uint64_t first_fp = registers[walk->architecture->fp];
	for (bool is_leaf = true;; is_leaf = false) {
		if (walk->unwinder)
			take_known_steps(walk, trace);
		uint64_t pc = registers[walk->architecture->pc];
		uint64_t inside = pc - !walk->interrupted;
		const struct range *range = range_map_find(walk->space, inside);
		if (!range && !is_leaf)
			return FRAME_UNWIND_FAILED;

		// Nothing called the code to which a signal handler returns.
		const struct unwind_rule *rule = rule_at(walk, range, inside);
		bool is_signal = rule && rule->kind == RULE_SIGNAL;
		if (!trace_add(trace, pc, REALM_USER, !walk->interrupted && !is_signal))
			return FRAME_TRUNCATED;
		if (rule && rule->kind == RULE_OUTERMOST)
			return 0;
		walk->must_restart = rule && !rule->is_plain && walk->has_hurried;
		if (walk->must_restart)
			return FRAME_UNWIND_FAILED;
		if (rule && rule->is_plain && walk->unwinder && !walk->interrupted)
			remember_step(walk, pc, rule);

		enum step result = step(walk, rule);
		if (result == STEP_FAILED)
			return FRAME_UNWIND_FAILED;
		if (result == STEP_PAST_COPY)
			return join_chain(walk, first_fp, &chain)
				       ? follow_chain(walk, rule, chain, trace)
				       : FRAME_TRUNCATED;
		// Some threads and coroutines end their stacks with a null return address.
		if (!registers[walk->architecture->pc])
			return rule ? 0 : FRAME_UNWIND_FAILED;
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

void unwind(struct unwinder *unwinder, struct machine_state *state, struct range_map *space,
	    struct cursor chain, struct trace *trace)
{
	// Each frame's place depends on the one before, so the copy would be fetched line by line.
	prefetch(state->stack.at, MIN(cursor_left(&state->stack), PREFETCH_SIZE));
	state->stack_address = state->registers[state->architecture->sp];
	const struct machine_state leaf = *state;
	uint32_t len = trace->len;

	bool may_hurry = state->architecture->word_size == WORD && !state->stack.big_endian;
	struct walk walk = { may_hurry ? unwinder : NULL, state, state->architecture, space,
			     .interrupted = true };
	trace->root = walk_stack(&walk, chain, trace);
	if (walk.must_restart) {
		*state = leaf;
		trace->len = len;
		walk = (struct walk){ NULL, state, state->architecture, space,
				      .interrupted = true };
		trace->root = walk_stack(&walk, chain, trace);
	}
	if (!trace->root && !state->read_past_copy)
		trace->top = find_top(state);
}
