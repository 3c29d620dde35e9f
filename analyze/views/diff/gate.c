#include "analyze/views/diff/gate.h"

#include <math.h>

// A caller's total grows with its callee, which is the one to name. Rows have callers last.
static const struct diff_row *find_worst(const struct diff_event *event, double bar)
{
	const struct diff_row *worst = NULL;
	for (const struct diff_row *row = event->rows; row < event->rows + event->nr_rows; row++)
		if (row->growth > (worst ? worst->growth : bar) &&
		    (!worst || diff_row_has_changed(row)))
			worst = row;
	return worst;
}

static char *judge_total(const struct diff_total *total, double bar)
{
	const struct change *change = &total->change;
	if (!change->significant || 100 * change->change <= bar * fabs(change->before))
		return NULL;
	if (!change->before)
		return g_strdup_printf("%s grew from nothing", total->name);
	return g_strdup_printf("%s grew by %.2f%%, which is above %g%%", total->name,
			       100 * change->change / fabs(change->before), bar);
}

GPtrArray *gate_list_failures(const struct gate *gate, const struct diff *diff)
{
	GPtrArray *failures = g_ptr_array_new_with_free_func(g_free);
	for (uint32_t i = 0; gate->function >= 0 && i < diff->nr_events; i++) {
		const struct diff_row *worst = find_worst(&diff->events[i], gate->function);
		if (worst)
			g_ptr_array_add(
				failures,
				g_strdup_printf("%s grew by %.2f%% of all %s, which is above %g%%",
						worst->function->label, worst->growth,
						diff->events[i].name, gate->function));
	}
	for (uint32_t i = 0; gate->total >= 0 && i < diff->nr_totals; i++) {
		char *failure = judge_total(&diff->totals[i], gate->total);
		if (failure)
			g_ptr_array_add(failures, failure);
	}
	return failures;
}
