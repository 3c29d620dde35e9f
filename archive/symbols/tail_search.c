#include "archive/symbols/tail_search.h"

#include "base/sorted.h"

#define MAX_REACHED 256 // functions that one call may lead to by jumps

/** A question with its functions, or several that are alike. */
struct lead {
	struct tail_step step;
	struct jump_node *start; // NULL if there is nothing to say
	struct jump_node *goal;	 // NULL if it is in another object
	GArray *entries;	 // in place of a start: the digests of exports that may lead there
};

struct tail_search {
	struct jump_graph *graph;
	const struct elf_symbols *symbols;
	struct object_facts layout;
	GArray *leads;
	GPtrArray *computed_jumps;
	GHashTable *entries; // those of the leads, by goal
	bool has_leads, is_scouting;
	uint64_t visit;
};

/** The edge by which a stub is taken to lead to the function of this file, if it is. */
static struct jump_node *own_definition(const struct lead *lead, const struct jump_node *node)
{
	return lead->goal && !lead->goal->is_stub ? node->definition : NULL;
}

static void expand(struct tail_search *search, struct jump_node *node)
{
	jump_graph_expand(search->graph, node);
	if (node->is_noted || search->is_scouting)
		return;
	node->is_noted = true;
	for (size_t i = 0; i < node->edges->len; i++)
		if (g_array_index(node->edges, struct jump_edge, i).is_computed)
			g_ptr_array_add(search->computed_jumps,
					&g_array_index(node->edges, struct jump_edge, i));
}

enum outcome {
	UNREACHED,
	MAY_REACH, // by a jump whose target is not known
	REACHED,
};

struct walk {
	struct jump_node *queue[MAX_REACHED];
	uint32_t came_from[MAX_REACHED];
	uint32_t len, last; // the last is where a way ends, if there is one
	enum outcome outcome;
};

static void step_to(struct tail_search *search, const struct lead *lead, struct walk *walk,
		    uint32_t from, struct jump_node *to)
{
	enum outcome outcome = UNREACHED;
	if (to && to == lead->goal) {
		outcome = REACHED;
	} else if (!to || (to->visit != search->visit && walk->len == MAX_REACHED)) {
		outcome = MAY_REACH;
	} else if (to->visit != search->visit) {
		to->visit = search->visit;
		walk->came_from[walk->len] = from;
		walk->queue[walk->len++] = to;
	}
	if (outcome > walk->outcome) {
		walk->outcome = outcome;
		walk->last = from;
	}
}

/** Looks for ways from @start to the goal that do not pass @avoided. Either may be NULL. */
static enum outcome explore(struct tail_search *search, const struct lead *lead, struct walk *walk,
			    struct jump_node *start, struct jump_node *avoided)
{
	search->visit++;
	if (avoided)
		avoided->visit = search->visit;
	walk->len = walk->last = 0;
	walk->outcome = UNREACHED;
	step_to(search, lead, walk, 0, start);
	for (uint32_t at = 0; at < walk->len; at++) {
		struct jump_node *node = walk->queue[at];
		expand(search, node);
		for (size_t i = 0; i < node->edges->len; i++) {
			const struct jump_edge *edge =
				&g_array_index(node->edges, struct jump_edge, i);
			if (!edge->is_switch)
				step_to(search, lead, walk, at,
					own_definition(lead, node) ?: edge->to);
		}
	}
	return walk->outcome;
}

/** Whether @node is the function of each of its addresses, as it is unless symbols overlap. */
static bool is_plain(const struct tail_search *search, const struct jump_node *node)
{
	const GArray *all = search->symbols->symbols;
	const struct elf_symbol *symbols = (const void *)all->data;
	const struct elf_symbol *first = elf_symbols_find(search->symbols, node->start);
	size_t next = sorted_find(symbols, all->len, node->start + 1);
	return (next == all->len || symbols[next].address >= node->end) &&
	       (!first || (!first->enclosing && first->address + first->size == node->end));
}

static GArray *entries_of(struct tail_search *search, struct jump_node *goal)
{
	if (!g_hash_table_contains(search->entries, goal))
		g_hash_table_insert(search->entries, goal,
				    g_array_new(false, false, sizeof(uint64_t)));
	return g_hash_table_lookup(search->entries, goal);
}

static struct lead lead_of(struct tail_search *search, struct tail_question question)
{
	struct lead lead = { { { question.from }, TAIL_ELSEWHERE } };
	uint64_t address;
	if (!search->graph)
		return lead;
	if (question.from & TAIL_BY_NAME)
		lead.start = jump_graph_export(search->graph, question.from);
	else if (object_facts_address(&search->layout, question.from - 1, &address))
		lead.start = jump_graph_callee(search->graph, address + 1);
	if (!lead.start && question.from != TAIL_BY_NAME)
		return lead;

	lead.step.question.to = lead.step.last = question.to;
	if (question.to == TAIL_ELSEWHERE)
		return lead;
	if (object_facts_address(&search->layout, question.to, &address))
		lead.goal = jump_graph_at(search->graph, address);
	if (lead.goal && is_plain(search, lead.goal) && address - lead.goal->start <= question.to) {
		lead.step.question.to -= address - lead.goal->start;
		lead.step.last += lead.goal->end - 1 - address;
	}
	if (!lead.goal || lead.goal == lead.start)
		lead.start = NULL;
	if (lead.goal && question.from == TAIL_BY_NAME)
		lead.entries = entries_of(search, lead.goal);
	return lead;
}

static void find_entries(struct tail_search *search)
{
	struct lead anywhere = { .goal = &(struct jump_node){ 0 } };
	struct walk walk;
	uint64_t digest, before = 0;
	for (size_t i = 0; (digest = jump_graph_export_digest(search->graph, i)); i++) {
		if (digest == before)
			continue;
		before = digest;
		struct jump_node *start = jump_graph_export(search->graph, digest);
		search->is_scouting = true;
		explore(search, &anywhere, &walk, start, NULL);
		search->is_scouting = false;
		bool leads = false;
		for (uint32_t at = 1; at < walk.len; at++) {
			GArray *entries = g_hash_table_lookup(search->entries, walk.queue[at]);
			if (entries)
				g_array_append_val(entries, digest);
			leads |= entries != NULL;
		}
		for (uint32_t at = 0; leads && at < walk.len; at++)
			expand(search, walk.queue[at]);
		search->has_leads |= leads;
	}
}

static int compare_jumps(const void *a, const void *b)
{
	return COMPARE((*(struct jump_edge *const *)a)->address,
		       (*(struct jump_edge *const *)b)->address);
}

struct tail_search *tail_search_new(const struct object_files *files,
				    const struct elf_symbols *symbols,
				    const struct tail_question *questions, size_t count)
{
	struct tail_search *search = g_new(struct tail_search, 1);
	*search = (struct tail_search){ .symbols = symbols,
					.leads = g_array_new(false, false, sizeof(struct lead)),
					.computed_jumps = g_ptr_array_new(),
					.entries = g_hash_table_new(NULL, NULL) };
	// Go's frames are not all on one stack, and it hides its own wrappers.
	if (files->code && symbols && !symbols->is_go) {
		search->graph = jump_graph_new(files->code, symbols);
		search->layout.segments = files->code->identity->segments;
	}
	struct lead lead = { 0 };
	struct walk walk;
	for (size_t i = 0; i < count; i++) {
		if (i && questions[i].from == lead.step.question.from &&
		    questions[i].to <= lead.step.last)
			continue;
		lead = lead_of(search, questions[i]);
		if (lead.start && !explore(search, &lead, &walk, lead.start, NULL))
			lead.start = NULL;
		search->has_leads |= lead.start != NULL;
		g_array_append_val(search->leads, lead);
	}
	if (g_hash_table_size(search->entries))
		find_entries(search);
	g_ptr_array_sort(search->computed_jumps, compare_jumps);
	return search;
}

bool tail_search_has_leads(const struct tail_search *search)
{
	return search->has_leads;
}

const GPtrArray *tail_search_computed_jumps(const struct tail_search *search)
{
	return search->computed_jumps;
}

/** The jump by which @node was last left on the way to the goal, or NULL if several may be. */
static const struct jump_edge *find_exit(struct tail_search *search, const struct lead *lead,
					 struct jump_node *node)
{
	const struct jump_edge *found = NULL;
	struct walk walk;
	for (size_t i = 0; i < node->edges->len; i++) {
		const struct jump_edge *edge = &g_array_index(node->edges, struct jump_edge, i);
		if (edge->is_switch || !explore(search, lead, &walk, edge->to, node))
			continue;
		if (found || !edge->after)
			return NULL;
		found = edge;
	}
	return found;
}

static void add_step(GArray *steps, struct tail_step *step, enum tail_kind kind, uint64_t value)
{
	step->kind = kind;
	step->value = value;
	g_array_append_vals(steps, step, 1);
	step->index++;
}

static void add_chain(struct tail_search *search, struct lead *lead, GArray *steps)
{
	struct walk way, detour;
	enum outcome outcome = explore(search, lead, &way, lead->start, NULL);
	// Another object may export the name too, so here the code must show the way.
	if (outcome < (lead->step.question.from & TAIL_BY_NAME ? REACHED : MAY_REACH))
		return;
	struct jump_node *path[MAX_REACHED];
	uint32_t length = 0;
	for (uint32_t at = way.last; (path[length++] = way.queue[at]) != lead->start;)
		at = way.came_from[at];
	while (length--) {
		struct jump_node *node = path[length];
		if (explore(search, lead, &detour, lead->start, node))
			continue;
		if (node->import && !lead->goal)
			add_step(steps, &lead->step, TAIL_IMPORT, node->import);
		if (node->is_stub)
			continue;
		const struct jump_edge *exit = find_exit(search, lead, node);
		uint64_t offset;
		if (object_facts_offset(&search->layout, exit ? exit->after - 1 : node->start,
					&offset))
			add_step(steps, &lead->step, exit ? TAIL_JUMP : TAIL_FUNCTION,
				 offset + (exit != NULL));
	}
}

GArray *tail_search_finish(struct tail_search *search)
{
	GArray *steps = g_array_new(false, false, sizeof(struct tail_step));
	for (size_t i = 0; i < search->leads->len; i++) {
		struct lead *lead = &g_array_index(search->leads, struct lead, i);
		if (lead->start)
			add_chain(search, lead, steps);
		for (size_t j = 0; lead->entries && j < lead->entries->len; j++) {
			uint64_t digest = g_array_index(lead->entries, uint64_t, j);
			lead->start = jump_graph_export(search->graph, digest);
			add_step(steps, &lead->step, TAIL_EXPORT, digest);
			add_chain(search, lead, steps);
		}
		if (!lead->step.index)
			add_step(steps, &lead->step, TAIL_NOTHING, 0);
	}
	return steps;
}
