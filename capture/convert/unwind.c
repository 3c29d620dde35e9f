#include "capture/convert/unwind.h"

#include "capture/convert/code_file.h"

// A frame pointer farther than this above the stack pointer is some other value.
#define MAX_FRAME_SIZE (64 * MIB)

#define PREFETCH_SIZE (4 * KIB)
#define CACHE_LINE_SIZE 64

enum step {
	STEP_TAKEN,
	STEP_PAST_COPY,
	STEP_FAILED,
};

struct walk {
	struct machine_state *state;
	const struct architecture *architecture;
	struct range_map *space;
	bool interrupted;   // the pc is not a return address, so the frame may be half made
	bool sp_is_guessed; // a frame pointer does not tell where an arm64 frame ends
};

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

/** Does what step_by_rule() would for the usual 64-bit frame, with one check of the bounds. */
static bool step_quickly(struct walk *walk, const struct unwind_rule *rule)
{
	struct machine_state *state = walk->state;
	const struct architecture *architecture = walk->architecture;
	uint64_t cfa, *registers = state->registers;
	if (!rule->nr_saved_words || architecture->word_size != sizeof(uint64_t) ||
	    state->stack.big_endian || walk->sp_is_guessed ||
	    !machine_get(state, rule->cfa.base, &cfa))
		return false;
	cfa += rule->cfa.offset;
	uint64_t top = cfa - state->stack_address;
	if (cfa <= registers[architecture->sp] || top > cursor_left(&state->stack) ||
	    top < rule->nr_saved_words * sizeof(uint64_t))
		return false;

	const uint8_t *above = state->stack.at + top;
	uint64_t known = state->known;
	registers[architecture->sp] = cfa;
	for (const struct recipe *recipe = rule->recipes, *end = recipe + rule->nr_recipes;
	     recipe < end; recipe++) {
		uint64_t value;
		memcpy(&value, above + recipe->offset, sizeof(value));
		registers[recipe->target] = le64toh(value);
		known |= (uint64_t)1 << recipe->target;
	}
	state->known = known;
	registers[architecture->pc] = strip_signature(walk, registers[rule->return_register]);
	return true;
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
		enum step result = step_quickly(walk, rule) ? STEP_TAKEN : step_by_rule(walk, rule);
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

static enum frame_kind walk_stack(struct walk *walk, struct cursor chain, struct trace *trace)
{
	const uint64_t *registers = walk->state->registers;
	uint64_t first_fp = registers[walk->architecture->fp];
	for (bool is_leaf = true;; is_leaf = false) {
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

void unwind(struct machine_state *state, struct range_map *space, struct cursor chain,
	    struct trace *trace)
{
	struct walk walk = { state, state->architecture, space, .interrupted = true };
	// Each frame's place depends on the one before, so the copy would be fetched line by line.
	for (size_t i = 0; i < MIN(cursor_left(&state->stack), PREFETCH_SIZE); i += CACHE_LINE_SIZE)
		__builtin_prefetch(state->stack.at + i);
	state->stack_address = state->registers[state->architecture->sp];
	trace->root = walk_stack(&walk, chain, trace);
}
