#include "analyze/views/diff/diff.h"

#include <math.h>

#include "analyze/sums/paths.h"
#include "analyze/views/diff/interval.h"
#include "base/error.h"
#include "base/quantity.h"

// Percentage points by which the unnamed shares may differ before the user is warned.
#define UNNAMED_GAP 10

enum side {
	BEFORE,
	AFTER,
	NR_SIDES
};

struct amount {
	struct cost cost;
	double squares;
};

/** One side of one event. */
struct amounts {
	struct amount all;
	struct amount *self, *total; // by function
	bool exact;
};

static void amount_add(struct amount *sum, struct amount more)
{
	cost_add(&sum->cost, more.cost);
	sum->squares += more.squares;
}

static struct moments moments_of(struct amount amount)
{
	return (struct moments){ amount.cost.weight, amount.squares };
}

static void add_objects(GPtrArray *lists, const struct analysis *analysis,
			const uint32_t *functions)
{
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		const char *path = analysis->routines[i].object_path;
		GPtrArray *objects = lists->pdata[functions[i]];
		if (*path && !g_ptr_array_find_with_equal_func(objects, path, g_str_equal, NULL))
			g_ptr_array_add(objects, (char *)path);
	}
}

/** Returns, by function, an array of paths. */
static GPtrArray *list_objects(const struct diff *diff)
{
	GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	for (uint32_t i = 0; i < diff->match->nr_functions; i++)
		g_ptr_array_add(lists, g_ptr_array_new());
	add_objects(lists, diff->after, diff->match->after);
	add_objects(lists, diff->before, diff->match->before);
	return lists;
}

/**
 * Returns the amount of each stack. It takes a pass of its own for the squares, which would make
 * every report's stack costs half as large again.
 */
static struct amount *sum_stacks(const struct analysis *analysis, uint32_t event,
				 struct amounts *amounts)
{
	struct amount *by_stack =
		g_new0(struct amount, profile_len(analysis->profile, TABLE_STACK));
	uint32_t series = analysis->events[event].series;
	amounts->exact = profile_series(analysis->profile, series)->flags & SERIES_UNCOUNTED;
	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		struct cost cost = reader.hit.cost;
		if (reader.hit.event != event)
			continue;
		struct amount amount = { cost,
					 (double)cost.weight * cost.weight / MAX(cost.samples, 1) };
		amount_add(&by_stack[reader.hit.stack], amount);
		amount_add(&amounts->all, amount);
		// No model of sampling fits negative values, or a sum that has wrapped around.
		amounts->exact |= cost.weight < 0 || amounts->all.cost.weight < 0;
	}
	return by_stack;
}

static struct amounts sum_functions(const struct analysis *analysis, uint32_t event,
				    const uint32_t *of_routine, uint32_t nr_functions)
{
	struct amounts amounts = { .self = g_new0(struct amount, nr_functions),
				   .total = g_new0(struct amount, nr_functions) };
	g_autofree struct amount *by_stack = sum_stacks(analysis, event, &amounts);
	g_autofree uint32_t *last_stack = g_new0(uint32_t, nr_functions);
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(uint32_t));
	for (uint32_t stack = 0; stack < profile_len(analysis->profile, TABLE_STACK); stack++) {
		if (!by_stack[stack].cost.samples && !by_stack[stack].cost.weight)
			continue;
		analysis_stack_sites(analysis, stack, sites);
		for (guint i = 0; i < sites->len; i++) {
			uint32_t function =
				of_routine[analysis->sites[g_array_index(sites, uint32_t, i)]
						   .routine];
			if (last_stack[function] != stack + 1)
				amount_add(&amounts.total[function], by_stack[stack]);
			last_stack[function] = stack + 1;
			if (i + 1 == sites->len)
				amount_add(&amounts.self[function], by_stack[stack]);
		}
	}
	return amounts;
}

static struct estimate estimate_side(const struct amounts *amounts, enum side side,
				     struct amount part, bool absolute, double deviations)
{
	// An empty side can only guess from the other what a sample would have weighed.
	struct moments whole =
		moments_of(amounts[amounts[side].all.cost.weight ? side : !side].all);
	if (amounts[side].exact) {
		double value = absolute ? part.cost.weight : 100.0 * part.cost.weight / whole.sum;
		return (struct estimate){ value, value, value };
	}
	if (absolute)
		return estimate_sum(moments_of(part), whole.squares / whole.sum, deviations);
	struct estimate share = estimate_share(moments_of(part), whole, deviations);
	return (struct estimate){ 100 * share.value, 100 * share.low, 100 * share.high };
}

static struct change compare(const struct amounts *amounts, struct amount before,
			     struct amount after, bool absolute, double deviations)
{
	struct estimate old = estimate_side(amounts, BEFORE, before, absolute, deviations);
	struct estimate new = estimate_side(amounts, AFTER, after, absolute, deviations);
	struct estimate change = estimate_difference(old, new);
	return (struct change){ before.cost,  after.cost,
				old.value,    new.value,
				change.value, change.low,
				change.high,  change.low > 0 || change.high < 0 };
}

static int row_class(const struct diff_row *row)
{
	if (row->self.significant)
		return row->self.change > 0 ? 0 : 1;
	return row->total.significant ? 2 : 3;
}

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;
	int class = row_class(a);
	if (class != row_class(b))
		return class - row_class(b);
	double gap = class == 2 ? 0 : fabs(b->self.change) - fabs(a->self.change);
	gap = gap ?: fabs(b->total.change) - fabs(a->total.change);
	return gap ? (gap > 0) - (gap < 0) : strcmp(a->function->label, b->function->label);
}

static bool is_present(const struct amounts *amounts, uint32_t function)
{
	struct cost before = amounts[BEFORE].total[function].cost,
		    after = amounts[AFTER].total[function].cost;
	return before.samples || before.weight || after.samples || after.weight;
}

static void fill_event(const struct diff *diff, struct diff_event *event, const GPtrArray *objects)
{
	uint32_t nr_functions = diff->match->nr_functions;
	struct amounts amounts[NR_SIDES] = {
		sum_functions(diff->before, event->before, diff->match->before, nr_functions),
		sum_functions(diff->after, event->after, diff->match->after, nr_functions),
	};
	double nr_intervals = 1;
	for (uint32_t function = 0; function < nr_functions; function++)
		nr_intervals += is_present(amounts, function) * (1 + event->has_total);
	// The chance of a false alarm is shared out among the events, and among each one's
	// intervals.
	double deviations = normal_deviations((1 - diff->options.confidence / 100) /
					      diff->nr_events / nr_intervals);

	bool absolute = diff->options.absolute;
	event->sampled = !amounts[BEFORE].exact || !amounts[AFTER].exact;
	event->overall =
		compare(amounts, amounts[BEFORE].all, amounts[AFTER].all, true, deviations);
	event->rows = g_new(struct diff_row, nr_functions + 1);
	for (uint32_t function = 0; function < nr_functions; function++) {
		if (!is_present(amounts, function))
			continue;
		struct diff_row *row = &event->rows[event->nr_rows++];
		row->function = &diff->match->functions[function];
		row->objects = g_ptr_array_ref(objects->pdata[function]);
		row->total = row->self =
			compare(amounts, amounts[BEFORE].self[function],
				amounts[AFTER].self[function], absolute, deviations);
		if (event->has_total)
			row->total = compare(amounts, amounts[BEFORE].total[function],
					     amounts[AFTER].total[function], absolute, deviations);
		event->nr_significant += diff_row_is_significant(row);
	}
	qsort(event->rows, event->nr_rows, sizeof(*event->rows), compare_rows);
	for (int side = BEFORE; side < NR_SIDES; side++) {
		g_free(amounts[side].self);
		g_free(amounts[side].total);
	}
}

static char *list_events(const struct analysis *analysis)
{
	GString *list = g_string_new(NULL);
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		g_string_append_printf(list, "%s%s (%s)", i ? ", " : "", analysis->events[i].name,
				       analysis->events[i].unit);
	return g_string_free(list, false);
}

static bool match_events(struct diff *diff, GError **error)
{
	const struct analysis *before = diff->before, *after = diff->after;
	g_autofree char *empty = NULL;
	for (uint32_t i = 0; i < after->nr_events; i++) {
		const struct event *new = &after->events[i];
		int match = analysis_find_event(before, new);
		if (match < 0)
			continue;
		const struct event *old = &before->events[match];
		if (diff->options.absolute ? !old->total.weight && !new->total.weight
					   : !old->total.weight || !new->total.weight) {
			g_free(empty);
			empty = g_strdup_printf("there are no samples of %s %s", new->name,
						old->total.weight ? "after" : "before");
			continue;
		}
		bool has_total = SHAPE_STACKS == old->shape && SHAPE_STACKS == new->shape;
		diff->events[diff->nr_events++] =
			(struct diff_event){ match, i, new->name, new->unit, has_total };
	}
	g_autofree char *old_list = list_events(before), *new_list = list_events(after);
	if (!diff->nr_events && empty)
		return fail(error, ERROR_NOT_FOUND, "nothing to compare: %s", empty);
	if (!diff->nr_events)
		return fail(error, ERROR_NOT_FOUND,
			    "the profiles have different events: %s before, and %s after. Record "
			    "both with the same -e",
			    old_list, new_list);
	if (diff->nr_events < MAX(before->nr_events, after->nr_events))
		feedback_note(after->feedback,
			      "only events with samples on both sides are compared: there is %s "
			      "before, and %s after",
			      old_list, new_list);
	return true;
}

static double unnamed_percent(const struct event *event)
{
	return percent_of(event->flaws.unnamed, event->total.weight);
}

static void note_unnamed_gap(const struct diff *diff)
{
	for (const struct diff_event *event = diff->events; event < diff->events + diff->nr_events;
	     event++) {
		double before = unnamed_percent(&diff->before->events[event->before]);
		double after = unnamed_percent(&diff->after->events[event->after]);
		if (fabs(after - before) > UNNAMED_GAP)
			feedback_note(diff->after->feedback,
				      "%.0f%% of %s has no function name before and %.0f%% after, "
				      "so functions may seem to come or go",
				      before, event->name, after);
	}
}

struct diff *diff_build(const struct analysis *before, const struct analysis *after,
			const struct diff_options *options, GError **error)
{
	g_autoptr(Diff) diff = g_new(struct diff, 1);
	*diff = (struct diff){ before, after, *options, function_match_build(before, after),
			       g_new(struct diff_event, after->nr_events) };
	if (!match_events(diff, error))
		return NULL;
	note_unnamed_gap(diff);

	g_autoptr(GPtrArray) objects = list_objects(diff);
	for (uint32_t i = 0; i < diff->nr_events; i++)
		fill_event(diff, &diff->events[i], objects);
	return g_steal_pointer(&diff);
}

void diff_free(struct diff *diff)
{
	for (uint32_t i = 0; i < diff->nr_events; i++) {
		for (uint32_t row = 0; row < diff->events[i].nr_rows; row++)
			g_ptr_array_unref(diff->events[i].rows[row].objects);
		g_free(diff->events[i].rows);
	}
	g_free(diff->events);
	function_match_free(diff->match);
	g_free(diff);
}

double diff_row_growth(const struct diff *diff, const struct diff_event *event,
		       const struct diff_row *row)
{
	double growth = fmax(0, fmax(row->self.significant ? row->self.change : 0,
				     row->total.significant ? row->total.change : 0));
	return diff->options.absolute && growth ? 100 * growth / fabs(event->overall.before)
						: growth;
}

struct node_change *diff_call_tree(const struct diff *diff, const struct diff_event *event,
				   const struct call_tree *after, struct call_tree_options shape,
				   struct cost *gone)
{
	const struct function_match *match = diff->match;
	g_autofree bool *changed = g_new0(bool, match->nr_functions);
	for (uint32_t i = 0; i < event->nr_significant; i++)
		changed[event->rows[i].function - match->functions] = true;
	struct node_change *changes = g_new0(struct node_change, after->nr_nodes);
	g_auto(Table) index; // each node is a new row, so a row's id is its node
	table_init(&index, sizeof(struct path_node));
	for (uint32_t node = 1; node < after->nr_nodes; node++) {
		uint32_t function = match->after[after->nodes[node].routine];
		table_intern(&index, &(struct path_node){ after->nodes[node].parent, function });
		changes[node].significant = changed[function];
	}

	shape.functions = match->before;
	g_autoptr(CallTree) before = call_tree_build(diff->before, &shape);
	g_autofree uint32_t *matches = g_new0(uint32_t, before->nr_nodes);
	changes[0].before = call_tree_total(before, 0, event->before);
	*gone = (struct cost){ 0 };
	for (uint32_t node = 1; node < before->nr_nodes; node++) {
		const struct call_node *at = &before->nodes[node];
		if (at->parent && !matches[at->parent])
			continue;
		matches[node] =
			table_find(&index, &(struct path_node){ matches[at->parent],
								match->before[at->routine] });
		cost_add(matches[node] ? &changes[matches[node]].before : gone,
			 call_tree_total(before, node, event->before));
	}
	return changes;
}
