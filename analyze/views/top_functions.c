#include "analyze/views/top_functions.h"

#include "analyze/views/ranking.h"
#include "base/sorted.h"

enum merit {
	MERIT_TOTAL,
	MERIT_OWN,
	MERIT_SELF,
	NR_MERITS
};

static double merit_of(const struct function_cost *function, enum merit merit)
{
	return merit == MERIT_TOTAL
		       ? function_total_merit(function)
		       : (double)(merit == MERIT_OWN ? function->own : function->self).weight;
}

struct order {
	const struct routine *routines;
	enum merit merit;
};

/** Ties go by name, so that the choice does not depend on what else was loaded. */
static int compare_merits(const void *left, const void *right, void *user)
{
	const struct order *order = user;
	const struct function_cost *one = left, *other = right;
	double a = merit_of(one, order->merit), b = merit_of(other, order->merit);
	const struct routine *x = &order->routines[one->routine],
			     *y = &order->routines[other->routine];
	int result = COMPARE(b, a);
	result = result ?: strcmp(x->full_name, y->full_name);
	return result ?: strcmp(x->object_path, y->object_path) ?: strcmp(x->file, y->file);
}

static GArray *costs_from_stacks(const struct analysis *analysis, uint32_t event)
{
	g_autoptr(FunctionAdder) adder = function_adder_new(analysis, NULL);
	for (uint32_t stack = 0; stack < profile_len(analysis->profile, TABLE_STACK); stack++) {
		struct cost cost = analysis_stack_costs(analysis, stack)[event];
		if (cost.samples || cost.weight)
			function_adder_add(adder, event, stack, cost);
	}
	return function_adder_take(adder);
}

// Arcs do not tell which own code asked for a cost.
static GArray *costs_from_arcs(const struct analysis *analysis, uint32_t event)
{
	g_autoptr(Ranking) ranking = ranking_by(analysis, KEY_FUNCTION);
	GArray *costs = g_array_new(false, false, sizeof(struct function_cost));
	for (uint32_t i = 0; i < ranking->nr_rows; i++) {
		const struct ranking_row *row = &ranking->rows[i];
		struct function_cost cost = { analysis->sites[row->site].routine, row->self[event],
					      row->total[event], .is_landmark = true };
		g_array_append_val(costs, cost);
	}
	return costs;
}

static void cost_take(struct cost *sum, struct cost part)
{
	cost_add(sum, (struct cost){ -(uint64_t)part.samples, -(uint64_t)part.weight });
}

GArray *top_functions(const struct analysis *analysis, uint32_t event, uint32_t top)
{
	g_autoptr(GArray) all = analysis->events[event].shape == SHAPE_ARCS
					? costs_from_arcs(analysis, event)
					: costs_from_stacks(analysis, event);
	g_autofree bool *chosen = g_new0(bool, analysis->nr_routines);
	for (enum merit merit = 0; merit < NR_MERITS; merit++) {
		g_array_sort_with_data(all, compare_merits,
				       &(struct order){ analysis->routines, merit });
		for (guint i = 0; i < MIN(top, all->len); i++) {
			const struct function_cost *its =
				&g_array_index(all, struct function_cost, i);
			chosen[its->routine] |= merit_of(its, merit) != 0 ||
						(merit == MERIT_SELF && its->self.samples);
		}
	}
	GArray *rows = g_array_new(false, false, sizeof(struct function_cost));
	struct cost total = analysis->events[event].total;
	struct function_cost rest = { OTHER_FUNCTIONS, .self = total, .own = total };
	for (guint i = 0; i < all->len; i++) {
		const struct function_cost *its = &g_array_index(all, struct function_cost, i);
		if (!chosen[its->routine])
			continue;
		g_array_append_vals(rows, its, 1);
		cost_take(&rest.self, its->self);
		cost_take(&rest.own, its->own);
	}
	return g_array_append_val(rows, rest);
}
