#include "analyze/views/top_functions.h"

#include "analyze/views/ranking.h"

static int compare_rows(const void *left, const void *right)
{
	const struct top_row *a = left, *b = right;
	return (a->self.weight < b->self.weight) - (a->self.weight > b->self.weight);
}

static void add_top(GArray *rows, const struct analysis *analysis, const struct ranking *functions,
		    uint32_t event, uint32_t top)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct top_row));
	for (uint32_t i = 0; i < functions->nr_rows; i++) {
		const struct ranking_row *row = &functions->rows[i];
		struct top_row its = { &analysis->events[event],
				       analysis_site_routine(analysis, row->site), row->self[event],
				       row->total[event] };
		if (its.self.samples || its.self.weight)
			g_array_append_val(all, its);
	}
	g_array_sort(all, compare_rows);
	g_array_append_vals(rows, all->data, MIN(top, all->len));
	struct top_row rest = { &analysis->events[event] };
	for (guint i = top; i < all->len; i++)
		cost_add(&rest.self, g_array_index(all, struct top_row, i).self);
	g_array_append_val(rows, rest);
}

GArray *top_functions(const struct analysis *analysis, uint32_t top)
{
	g_autoptr(Ranking) functions = ranking_by(analysis, KEY_FUNCTION);
	GArray *rows = g_array_new(false, false, sizeof(struct top_row));
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		add_top(rows, analysis, functions, event, top);
	return rows;
}
