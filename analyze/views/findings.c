#include "analyze/views/findings.h"

#include "base/quantity.h"

#define LEAST_PERCENT 2 // of a spot other than the first

/** Where a stack leaves own code. Each is one more than an index, or 0. */
struct exit {
	uint32_t site;
	uint32_t callee; // a routine
	uint32_t path;
};

struct pair {
	uint32_t first, second;
};

/** Weights by pair, and the heaviest. */
struct contest {
	struct table keys;
	GArray *weights;
	uint32_t best;
};

static void contest_init(struct contest *contest)
{
	*contest = (struct contest){ .weights = g_array_new(false, true, sizeof(struct cost)) };
	table_init(&contest->keys, sizeof(struct pair));
	g_array_set_size(contest->weights, 1);
}

static void contest_clear(struct contest *contest)
{
	table_clear(&contest->keys);
	g_array_unref(contest->weights);
}
typedef struct contest Contest;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contest, contest_clear)

static int64_t contest_weight(const struct contest *contest, uint32_t id)
{
	return g_array_index(contest->weights, struct cost, id).weight;
}

static const struct pair *contest_key(const struct contest *contest, uint32_t id)
{
	return table_row(&contest->keys, id);
}

static void contest_credit(struct contest *contest, uint32_t id, struct cost cost)
{
	cost_add(&g_array_index(contest->weights, struct cost, id), cost);
	if (contest_weight(contest, id) > contest_weight(contest, contest->best))
		contest->best = id;
}

static uint32_t contest_enter(struct contest *contest, uint32_t first, uint32_t second)
{
	uint32_t id = table_intern(&contest->keys, &(struct pair){ first, second });
	g_array_set_size(contest->weights, contest->keys.len);
	return id;
}

/** Returns an exit for each stack. A key of @paths is the caller's path and a routine plus one. */
static struct exit *find_exits(const struct analysis *analysis, const bool *own,
			       struct contest *paths)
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
			at = (struct exit){ site + 1, 0,
					    recurs ? at.path
						   : contest_enter(paths, at.path, routine + 1) };
		}
		exits[id] = at;
	}
	return exits;
}

static void find_line(const struct analysis *analysis, const struct cost *by_stack,
		      const struct exit *exits, struct hot_spot *spot)
{
	g_auto(Contest) lines, callees;
	contest_init(&lines);
	contest_init(&callees);
	profile_for_each(analysis->profile, TABLE_STACK, id) {
		if (!exits[id].site ||
		    analysis_site_routine(analysis, exits[id].site - 1) != spot->routine)
			continue;
		const struct site *site = &analysis->sites[exits[id].site - 1];
		struct cost cost = by_stack[id];
		uint32_t line = contest_enter(&lines, site->file + 1, site->line);
		contest_credit(&lines, line, cost);
		if (exits[id].callee)
			contest_credit(&callees, contest_enter(&callees, line, exits[id].callee),
				       cost);
	}
	if (!lines.best)
		return;
	spot->file = contest_key(&lines, lines.best)->first - 1;
	spot->line = contest_key(&lines, lines.best)->second;
	spot->line_weight = contest_weight(&lines, lines.best);
	for (uint32_t id = 1; id < callees.keys.len; id++)
		if (contest_key(&callees, id)->first == lines.best &&
		    contest_weight(&callees, id) > spot->line_weight / 2)
			spot->callee = &analysis->routines[contest_key(&callees, id)->second - 1];
}

static void gather(const struct analysis *analysis, const struct cost *by_stack, const bool *own,
		   struct findings *findings)
{
	g_auto(Contest) paths;
	contest_init(&paths);
	g_autofree struct exit *exits = find_exits(analysis, own, &paths);
	g_autofree struct cost *costs = g_new0(struct cost, analysis->nr_routines);
	profile_for_each(analysis->profile, TABLE_STACK, id) {
		if (!exits[id].site)
			continue;
		struct cost cost = by_stack[id];
		cost_add(&costs[analysis->sites[exits[id].site - 1].routine], cost);
		contest_credit(&paths, exits[id].path, cost);
	}
	findings->path_weight = contest_weight(&paths, paths.best);
	for (uint32_t id = paths.best; id; id = contest_key(&paths, id)->first)
		g_ptr_array_insert(findings->path, 0,
				   &analysis->routines[contest_key(&paths, id)->second - 1]);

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

void findings_clear(struct findings *findings)
{
	g_clear_pointer(&findings->path, g_ptr_array_unref);
}
