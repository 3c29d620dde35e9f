#include "analyze/views/findings.h"

#include "analyze/tally/paths.h"
#include "base/quantity.h"
#include "base/row_map.h"

#define LEAST_PERCENT 2 // of a spot other than the first

/** Where a stack leaves own code. Each is one more than an index, or 0. */
struct exit {
	uint32_t site;
	uint32_t callee; // a routine
	uint32_t path;
};

struct line_key {
	uint32_t file, line;
};

struct callee_key {
	uint32_t line, routine; // the first is the id of a line_key
};

static int64_t weight_at(const struct row_map *costs, uint32_t id)
{
	return ((const struct cost *)row_map_at(costs, id))->weight;
}

/** Adds to one of @costs, and keeps *@best at the heaviest. */
static void credit(struct row_map *costs, uint32_t id, struct cost cost, uint32_t *best)
{
	cost_add(row_map_at(costs, id), cost);
	if (weight_at(costs, id) > weight_at(costs, *best))
		*best = id;
}

/** Returns an exit for each stack. The keys of @paths are path nodes, of own routines alone. */
static struct exit *find_exits(const struct analysis *analysis, const bool *own,
			       struct row_map *paths)
{
	struct exit *exits = g_new0(struct exit, profile_len(analysis->profile, TABLE_STACK));
	profile_for_each(analysis->profile, TABLE_STACK, id) {
		const struct stack *node = profile_stack(analysis->profile, id);
		const uint32_t *sites = &analysis->first_site[node->frame];
		struct exit at = exits[node->parent];
		for (uint32_t site = sites[0]; site < sites[1]; site++) {
			uint32_t routine = analysis->sites[site].routine;
			if (routine_is_state(&analysis->routines[routine]))
				continue;
			if (!own[routine]) {
				at.callee = at.callee ?: routine + 1;
				continue;
			}
			bool recurs = at.site && analysis->sites[at.site - 1].routine == routine;
			at = (struct exit){
				site + 1, 0,
				recurs ? at.path
				       : row_map_add(paths, &(struct path_node){ at.path, routine })
			};
		}
		exits[id] = at;
	}
	return exits;
}

static void find_line(const struct analysis *analysis, const struct cost *by_stack,
		      const struct exit *exits, struct hot_spot *spot)
{
	g_auto(RowMap) lines, callees;
	row_map_init(&lines, sizeof(struct line_key), sizeof(struct cost));
	row_map_init(&callees, sizeof(struct callee_key), sizeof(struct cost));
	uint32_t best = 0;
	profile_for_each(analysis->profile, TABLE_STACK, id) {
		if (!exits[id].site ||
		    analysis_site_routine(analysis, exits[id].site - 1) != spot->routine)
			continue;
		const struct site *site = &analysis->sites[exits[id].site - 1];
		uint32_t line = row_map_add(&lines, &(struct line_key){ site->file, site->line });
		credit(&lines, line, by_stack[id], &best);
		struct callee_key callee = { line, exits[id].callee - 1 };
		if (exits[id].callee)
			cost_add(row_map_get(&callees, &callee), by_stack[id]);
	}
	const struct line_key *line = table_row(&lines.keys, best);
	spot->file = line->file;
	spot->line = line->line;
	spot->line_weight = weight_at(&lines, best);
	for (uint32_t id = 1; id < callees.keys.len; id++) {
		const struct callee_key *callee = table_row(&callees.keys, id);
		if (callee->line == best && weight_at(&callees, id) > spot->line_weight / 2)
			spot->callee = &analysis->routines[callee->routine];
	}
}

static void gather(const struct analysis *analysis, const struct cost *by_stack, const bool *own,
		   struct findings *findings)
{
	g_auto(RowMap) paths;
	row_map_init(&paths, sizeof(struct path_node), sizeof(struct cost));
	uint32_t heaviest = 0;
	g_autofree struct exit *exits = find_exits(analysis, own, &paths);
	g_autofree struct cost *costs = g_new0(struct cost, analysis->nr_routines);
	profile_for_each(analysis->profile, TABLE_STACK, id) {
		if (!exits[id].site)
			continue;
		struct cost cost = by_stack[id];
		cost_add(&costs[analysis->sites[exits[id].site - 1].routine], cost);
		credit(&paths, exits[id].path, cost, &heaviest);
	}
	findings->path_weight = weight_at(&paths, heaviest);
	const struct path_node *nodes = table_row(&paths.keys, 0);
	for (uint32_t id = heaviest; id; id = nodes[id].parent)
		g_ptr_array_insert(findings->path, 0, &analysis->routines[nodes[id].step]);

	while (findings->nr_spots < MOST_HOT_SPOTS) {
		uint32_t best = 0;
		for (uint32_t i = 1; i < analysis->nr_routines; i++)
			best = costs[i].weight > costs[best].weight ? i : best;
		double share = percent_of(costs[best].weight, findings->total);
		if (costs[best].weight <= 0 || (findings->nr_spots && share < LEAST_PERCENT))
			break;
		struct hot_spot *spot = &findings->spots[findings->nr_spots++];
		*spot = (struct hot_spot){ &analysis->routines[best], costs[best].weight };
		find_line(analysis, by_stack, exits, spot);
		costs[best].weight = 0;
	}
}

void findings_gather_part(const struct analysis *analysis, uint32_t event, const struct cost *costs,
			  struct findings *findings)
{
	*findings = (struct findings){ .path = g_ptr_array_new() };
	struct cost total = { 0 };
	for (uint32_t id = 0; id < profile_len(analysis->profile, TABLE_STACK); id++)
		cost_add(&total, costs[id]);
	findings->total = total.weight;

	// Without own code, all outside the kernel stands in. But the C library only passes waits
	// on.
	g_autofree uint8_t *ranks = wait_callers_rank(analysis);
	g_autofree bool *own = g_new(bool, analysis->nr_routines);
	bool is_waiting = event_is_waiting(analysis, &analysis->events[event]);
	for (enum wait_rank least = WAIT_RANK_OWN;
	     !findings->nr_spots && least >= WAIT_RANK_C_LIBRARY; least--) {
		if (least != WAIT_RANK_OWN && least != WAIT_RANK_C_LIBRARY && !is_waiting)
			continue;
		for (uint32_t i = 0; i < analysis->nr_routines; i++)
			own[i] = ranks[i] >= least;
		g_ptr_array_set_size(findings->path, 0);
		gather(analysis, costs, own, findings);
		findings->has_own_code = findings->nr_spots && least == WAIT_RANK_OWN;
	}
}

void findings_gather(const struct analysis *analysis, uint32_t event, struct findings *findings)
{
	uint32_t nr_stacks = profile_len(analysis->profile, TABLE_STACK);
	g_autofree struct cost *costs = g_new(struct cost, nr_stacks);
	for (uint32_t id = 0; id < nr_stacks; id++)
		costs[id] = analysis_stack_costs(analysis, id)[event];
	findings_gather_part(analysis, event, costs, findings);
}

/** Returns the first event that has any cost if all such are of waiting; else NULL. */
static const struct event *find_only_waits(const struct analysis *analysis)
{
	const struct event *first = NULL;
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		if (event->total.weight && !event_is_waiting(analysis, event))
			return NULL;
		first = first ?: event->total.weight ? event : NULL;
	}
	return first;
}

const struct event *findings_own_waits(const struct analysis *analysis)
{
	const struct event *event = find_only_waits(analysis);
	g_auto(Findings) findings = { 0 };
	if (event && event->shape == SHAPE_STACKS)
		findings_gather(analysis, event - analysis->events, &findings);
	return findings.has_own_code ? event : NULL;
}

void findings_clear(struct findings *findings)
{
	g_clear_pointer(&findings->path, g_ptr_array_unref);
}
