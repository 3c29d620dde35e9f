#include "analyze/views/findings.h"

#include "analyze/sums/own.h"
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

static void find_line(const struct analysis *analysis, uint32_t event, const struct exit *exits,
		      struct hot_spot *spot)
{
	g_auto(Contest) lines, callees;
	contest_init(&lines);
	contest_init(&callees);
	profile_for_each(analysis->profile, TABLE_STACK, id) {
		if (!exits[id].site ||
		    analysis_site_routine(analysis, exits[id].site - 1) != spot->routine)
			continue;
		const struct site *site = &analysis->sites[exits[id].site - 1];
		struct cost cost = analysis_stack_costs(analysis, id)[event];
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

static void gather(const struct analysis *analysis, uint32_t event, const bool *own,
		   struct findings *findings)
{
	g_auto(Contest) paths;
	contest_init(&paths);
	g_autofree struct exit *exits = find_exits(analysis, own, &paths);
	g_autofree struct cost *costs = g_new0(struct cost, analysis->nr_routines);
	profile_for_each(analysis->profile, TABLE_STACK, id) {
		if (!exits[id].site)
			continue;
		struct cost cost = analysis_stack_costs(analysis, id)[event];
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
		double share = percent_of(costs[best].weight, analysis->events[event].total.weight);
		if (costs[best].weight <= 0 || (findings->nr_spots && share < LEAST_PERCENT))
			break;
		struct hot_spot *spot = &findings->spots[findings->nr_spots++];
		*spot = (struct hot_spot){ &analysis->routines[best], costs[best].weight };
		find_line(analysis, event, exits, spot);
		costs[best].weight = 0;
	}
}

void findings_gather(const struct analysis *analysis, uint32_t event, struct findings *findings)
{
	*findings = (struct findings){ .path = g_ptr_array_new() };
	g_autofree bool *own = own_find_routines(analysis);
	gather(analysis, event, own, findings);
	findings->has_own_code = findings->nr_spots;
	if (findings->has_own_code)
		return;
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		const struct routine *routine = &analysis->routines[i];
		uint32_t kind = profile_object(analysis->profile, routine->object)->kind;
		own[i] = kind ? kind != OBJECT_KERNEL && kind != OBJECT_MODULE : routine->named;
	}
	gather(analysis, event, own, findings);
}

void findings_clear(struct findings *findings)
{
	g_clear_pointer(&findings->path, g_ptr_array_unref);
}

bool event_is_waiting(const struct analysis *analysis, const struct event *event)
{
	return profile_series(analysis->profile, event->series)->flags & SERIES_INTERVAL;
}
