#include "capture/unwind/walk.h"

#include "capture/unwind/code_file.h"

// A frame pointer farther than this above the stack pointer is some other value.
#define MAX_FRAME_SIZE (64 * MIB)

static struct rule_cache *rules_of(const struct range *range)
{
	return range && range->item ? code_file_rules(range->item) : NULL;
}

static struct generated *generated_at(const struct walk *walk, uint64_t address, uint64_t *offset)
{
	const struct generated_finder *finder = walk->generated;
	return finder && finder->find
		       ? finder->find(finder->user, walk->architecture, address, offset)
		       : NULL;
}

const struct unwind_rule *walk_rule_at(const struct walk *walk, const struct range *range,
				       uint64_t address)
{
	struct rule_cache *rules = rules_of(range);
	if (rules)
		return rule_cache_find(rules, range_offset(range, address), walk->architecture);
	uint64_t offset;
	struct generated *function = range ? generated_at(walk, address, &offset) : NULL;
	return function ? generated_rule(function, offset) : NULL;
}

struct code_at walk_code_at(const struct walk *walk, uint64_t address)
{
	const struct range *range = range_map_find(walk->space, address);
	struct rule_cache *rules = rules_of(range);
	struct code_at code = { .is_mapped = range };
	if (rules) {
		code.study = rule_cache_study(rules, range_offset(range, address),
					      walk->architecture, &code.address);
	} else if (range) {
		struct generated *function = generated_at(walk, address, &code.address);
		code.study = function ? generated_study(function) : NULL;
		code.is_generated = function;
	}
	return code;
}

/** @cfa is 0 if the recipe is for the CFA itself. */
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
	if (G_UNLIKELY(machine_is_red_zone(state, *value)) && cfa)
		return recipe->target != state->architecture->pc &&
		       machine_get(state, recipe->target, value);
	if (!machine_read(state, *value, value))
		return false;
	*value += recipe->base == BASE_EXPRESSION ? 0 : recipe->addend;
	return true;
}

static enum step failure(const struct machine_state *state)
{
	return state->read_past_copy ? STEP_PAST_COPY : STEP_FAILED;
}

static bool find_cfa(const struct walk *walk, const struct unwind_rule *rule, struct move *move)
{
	move->sp_is_guessed = walk->sp_is_guessed;
	if (walk->sp_is_guessed && rule->frame_record &&
	    machine_get(walk->state, walk->architecture->fp, &move->sp)) {
		move->sp += rule->frame_record;
		move->sp_is_guessed = false;
		return true;
	}
	return follow(walk->state, &rule->cfa, 0, &move->sp);
}

enum step walk_plan_by_rule(const struct walk *walk, const struct unwind_rule *rule,
			    struct move *move)
{
	struct machine_state *state = walk->state;
	const struct architecture *architecture = walk->architecture;
	state->read_past_copy = false;
	if (!find_cfa(walk, rule, move))
		return failure(state);
	// Stacks grow down. Only a signal can move to another stack.
	if (rule->kind == RULE_CALL &&
	    move->sp < state->registers[architecture->sp] + !walk->interrupted)
		return STEP_FAILED;

	uint64_t pc = 0;
	bool has_pc = walk->interrupted && rule->return_register != architecture->pc &&
		      machine_get(state, rule->return_register, &pc);
	move->found = move->lost = 0;
	for (unsigned i = 0; i < rule->nr_recipes; i++) {
		unsigned target = rule->recipes[i].target;
		bool ok = follow(state, &rule->recipes[i], move->sp, &move->values[target]);
		*(ok ? &move->found : &move->lost) |= (uint64_t)1 << target;
		if (target == rule->return_register) {
			has_pc = ok;
			pc = ok ? move->values[target] : 0;
		}
	}
	if (!has_pc)
		return failure(state);
	move->pc = walk_strip_signature(walk, pc);
	return STEP_TAKEN;
}

enum step walk_plan_by_frame_pointer(const struct walk *walk, struct move *move)
{
	struct machine_state *state = walk->state;
	const struct architecture *architecture = walk->architecture;
	unsigned word = architecture->word_size;
	uint64_t fp, pc;
	if (!machine_get(state, architecture->fp, &fp) || fp % word ||
	    fp - state->registers[architecture->sp] > MAX_FRAME_SIZE)
		return STEP_FAILED;
	if (!machine_read(state, fp, &move->values[architecture->fp]) ||
	    !machine_read(state, fp + word, &pc))
		return STEP_PAST_COPY;
	move->found = (uint64_t)1 << architecture->fp;
	move->lost = ~move->found;
	move->sp = fp + 2 * word;
	move->pc = walk_strip_signature(walk, pc);
	move->sp_is_guessed = architecture->link != NO_REGISTER;
	return STEP_TAKEN;
}

void walk_take(struct walk *walk, const struct move *move)
{
	struct machine_state *state = walk->state;
	state->known &= ~move->lost;
	state->read_past_copy = false;
	machine_set(state, walk->architecture->sp, move->sp);
	for (uint64_t rest = move->found; rest; rest &= rest - 1) {
		unsigned number = __builtin_ctzll(rest);
		machine_set(state, number, move->values[number]);
	}
	machine_set(state, walk->architecture->pc, move->pc);
	walk->sp_is_guessed = move->sp_is_guessed;
	// A handler on a signal stack has been left for the code that it interrupted.
	if (G_UNLIKELY(move->sp == state->parked.address) && !state->parked.sp &&
	    !cursor_at_end(&state->parked.bytes)) {
		state->stack = state->parked.bytes;
		state->stack_address = state->parked.address;
		state->parked = (struct parked_stack){ 0 };
	}
}

bool walk_join_chain(struct walk *walk)
{
	struct chain *chain = &walk->chain;
	uint64_t wanted;
	if (!machine_get(walk->state, walk->architecture->fp, &wanted))
		return false;
	for (; chain->fp != wanted && !cursor_failed(&chain->rest); cursor_u64(&chain->rest))
		if (!machine_read(walk->state, chain->fp, &chain->fp))
			return false;
	return !cursor_failed(&chain->rest);
}
