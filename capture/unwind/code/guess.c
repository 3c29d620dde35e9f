#include "capture/unwind/code/guess.h"

#include "capture/unwind/code/path.h"
#include "capture/unwind/code/visited.h"

#define MAX_WAITING_PATHS 1024
#define FUNCTION_ALIGNMENT 16
#define MAX_BEFORE_FRAME 12 // instructions that a compiler puts ahead of a function's first push
#define MAX_STARTS 4
#define MAX_TO_NEAR_RETURN 256 // instructions; this is asked of every frameless leaf

/**
 * Tries the ways through a function, those with the fewest calls first: what lies behind a call
 * that never returns is some other code.
 */
struct search {
	const struct code *code;
	enum guess_method method;
	uint64_t goal; // of GUESS_BY_PROLOGUE
	bool lacks_fp; // likewise
	GHashTable *visited;
	GQueue waiting, doubtful; // of struct path
	struct guess best;
	bool is_done;
};

static struct path *postpone(GQueue *queue, const struct path *path, bool is_urgent)
{
	if (queue->length == MAX_WAITING_PATHS)
		return NULL;
	struct path *copy = g_memdup2(path, sizeof(*path));
	(is_urgent ? g_queue_push_head : g_queue_push_tail)(queue, copy);
	return copy;
}

/** Takes over @rule, which may be NULL. A weak one is kept while the search goes on. */
static void offer(struct search *search, struct unwind_rule *rule, enum trust trust)
{
	if (!rule || (search->best.rule && trust <= search->best.trust)) {
		g_free(rule);
		return;
	}
	g_free(search->best.rule);
	search->best = (struct guess){ rule, trust };
	search->is_done = trust > TRUST_WEAK || search->method != GUESS_BY_RETURN;
}

static void on_return(struct search *search, struct path *path, const struct instruction *leaving)
{
	if (search->method != GUESS_BY_RETURN && search->method != GUESS_BY_NEAR_RETURN)
		return;
	// A path that has run on into the next function returns with the stack as it found it.
	enum trust trust = path->is_doubtful || path_called_without_frame(path) ? TRUST_WEAK
			   : path->has_called					? TRUST_LIKELY
										: TRUST_CERTAIN;
	offer(search, path_rule_at_start(path, leaving), trust);
	search->is_done |= path->is_doubtful && search->best.rule;
}

static void on_indirect_jump(struct search *search, struct path *path,
			     const struct instruction *jump)
{
	if (search->method == GUESS_BY_TAIL_CALL) {
		offer(search, path_rule_at_start(path, jump), TRUST_WEAK);
	} else if (search->method != GUESS_BY_NEAR_RETURN && !path->is_leaving) {
		// One of a switch's cases usually comes next.
		path->is_doubtful = true;
		postpone(&search->doubtful, path, false);
	}
}

static void on_call(struct search *search, const struct path *path)
{
	struct instruction next;
	if (search->method != GUESS_BY_NEAR_RETURN &&
	    code_decode(search->code, path->address, &next) && !next.is_entry)
		postpone(&search->waiting, path, false);
}

/** Follows @path until it ends or has to wait. */
static void advance(struct search *search, struct path *path)
{
	struct instruction instruction;
	while (visited_add(search->visited, path->address)) {
		if (search->method == GUESS_BY_NEAR_RETURN &&
		    g_hash_table_size(search->visited) > MAX_TO_NEAR_RETURN)
			return;
		if (search->method == GUESS_BY_PROLOGUE && path->address == search->goal) {
			offer(search, path_rule_at_end(path, search->lacks_fp), TRUST_WEAK);
			return;
		}
		if (!code_decode(search->code, path->address, &instruction))
			return;
		path_run(path, &instruction);
		switch (instruction.flow) {
		case FLOW_BRANCH: {
			struct path *taken = postpone(&search->waiting, path, true);
			if (taken)
				taken->address = instruction.target;
			break;
		}
		case FLOW_JUMP:
			path->address = instruction.target;
			break;
		case FLOW_CALL:
		case FLOW_INDIRECT_CALL:
			if (search->method == GUESS_BY_PROLOGUE && path->address == search->goal)
				break;
			on_call(search, path);
			return;
		case FLOW_INDIRECT_JUMP:
			on_indirect_jump(search, path, &instruction);
			return;
		case FLOW_LINKED_JUMP:
		case FLOW_RETURN:
			on_return(search, path, &instruction);
			return;
		case FLOW_TRAP:
			return;
		}
	}
}

static struct guess search_from(struct search search, uint64_t start, bool is_after_call)
{
	g_autoptr(GHashTable) visited = visited_new();
	search.visited = visited;
	struct path first;
	path_init(&first, search.code->architecture, start);
	if (is_after_call)
		path_note_call(&first);
	advance(&search, &first);
	while (!search.is_done) {
		g_autofree struct path *path =
			g_queue_pop_head(&search.waiting) ?: g_queue_pop_head(&search.doubtful);
		if (!path)
			break;
		advance(&search, path);
	}
	g_queue_clear_full(&search.waiting, g_free);
	g_queue_clear_full(&search.doubtful, g_free);
	return search.best;
}

/** Whether it makes room on the stack, other than to pass an argument. */
static bool opens_frame(const struct architecture *architecture,
			const struct instruction *instruction)
{
	if (!instruction->nr_effects)
		return false;
	const struct effect *first = instruction->effects;
	const struct effect *last = first + instruction->nr_effects - 1;
	bool lowers =
		last->kind == EFFECT_SUBTRACT || (last->kind == EFFECT_SET && last->offset < 0);
	return lowers && last->subject == architecture->sp && last->base == architecture->sp &&
	       (first->kind != EFFECT_STORE || first->subject != NO_REGISTER);
}

static bool opens_frame_within(const struct code *code, uint64_t address, unsigned count)
{
	struct instruction instruction;
	for (; count-- && code_decode(code, address, &instruction); address += instruction.size) {
		if (instruction.is_entry || opens_frame(code->architecture, &instruction))
			return true;
		if (instruction.is_padding || !instruction_goes_on(&instruction) ||
		    instruction_is_call(&instruction))
			break;
	}
	return false;
}

static bool looks_like_start(const struct code *code, uint64_t address)
{
	bool is_aligned = address % FUNCTION_ALIGNMENT == 0;
	bool has_fixed_size = code->architecture->link != NO_REGISTER;
	if (!opens_frame_within(code, address, is_aligned || has_fixed_size ? MAX_BEFORE_FRAME : 1))
		return false;
	// A function may come first in its segment.
	struct cursor earlier = code->view(code->user, address - 1);
	if (cursor_at_end(&earlier))
		return true;
	struct instruction before;
	for (unsigned size = 1; size <= MAX_INSTRUCTION_SIZE; size++)
		if (code_decode(code, address - size, &before) && before.size == size &&
		    (before.is_padding || !instruction_goes_on(&before) ||
		     (instruction_is_call(&before) && (is_aligned || has_fixed_size))))
			return true;
	return false;
}

static struct guess guess_by_prologue(const struct code *code, uint64_t address, bool is_after_call,
				      bool lacks_fp)
{
	struct search search = { code, GUESS_BY_PROLOGUE, address, lacks_fp };
	struct guess guess = { 0 };
	unsigned stride = code->architecture->link == NO_REGISTER ? 1 : 4, nr_starts = 0;
	for (uint64_t distance = is_after_call ? stride : 0;
	     distance <= MIN(address, LIMIT_PROLOGUE_DISTANCE) && !guess.rule &&
	     nr_starts < MAX_STARTS;
	     distance += stride) {
		if (looks_like_start(code, address - distance)) {
			guess = search_from(search, address - distance, false);
			nr_starts++;
		}
	}
	return guess;
}

struct guess guess_rule(const struct code *code, enum guess_method method, uint64_t address,
			bool is_after_call)
{
	if (method == GUESS_FRAMELESS)
		return (struct guess){ unwind_rule_for_stub(code->architecture), TRUST_WEAK };
	if (method == GUESS_BY_PROLOGUE || method == GUESS_BY_FRAME_SIZE)
		return guess_by_prologue(code, address, is_after_call,
					 method == GUESS_BY_FRAME_SIZE);
	return search_from((struct search){ code, method }, address, is_after_call);
}
