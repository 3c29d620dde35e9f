#include "analyze/views/diff/diff.h"

#include <math.h>

#include "analyze/events/measure.h"
#include "analyze/tally/paths.h"
#include "analyze/views/diff/verdicts.h"
#include "base/error.h"
#include "base/quantity.h"
#include "base/sorted.h"

// Percentage points by which the unnamed shares may differ before the user is warned.
#define UNNAMED_GAP 10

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

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;
	if (a->verdict != b->verdict)
		return (int)a->verdict - (int)b->verdict;
	double gap = a->verdict == DIFF_CALLER ? 0 : fabs(b->self.change) - fabs(a->self.change);
	gap = gap ?: fabs(b->total.change) - fabs(a->total.change);
	return gap ? COMPARE(gap, 0) : strcmp(a->function->label, b->function->label);
}

static bool is_present(const struct side_sums *sums, uint32_t function)
{
	return !sums_are_zero(sums[BEFORE].total[function]) ||
	       !sums_are_zero(sums[AFTER].total[function]);
}

static double deviations_for(const struct diff *diff, double nr_intervals)
{
	return normal_deviations((1 - diff->options.confidence / 100) / nr_intervals);
}

/** Sums @event, and adds its total to the list. The caller clears the result. */
static struct scales weigh_event(struct diff *diff, struct diff_event *event, uint32_t nr_events)
{
	struct scales scales = scales_build(diff, event);
	double nr_intervals = 1;
	for (uint32_t function = 0; function < diff->match->nr_functions; function++)
		nr_intervals += is_present(scales.sides, function) * (1 + event->has_total);
	// The chance of a false alarm is shared out among the events, and among each one's
	// intervals.
	scales.deviations = deviations_for(diff, nr_events * nr_intervals);
	scales.single_deviations = deviations_for(diff, 1);
	event->sampled = !scales.sides[BEFORE].exact || !scales.sides[AFTER].exact;
	event->overall = scales_compare(&scales, BASIS_ABSOLUTE, PART_ALL, 0);
	diff->totals[diff->nr_totals++] =
		(struct diff_total){ event->name, event->unit, event->overall };
	return scales;
}

static void fill_event(struct diff *diff, struct diff_event *event, const GPtrArray *objects)
{
	struct scales scales = weigh_event(diff, event, diff->nr_events);
	enum diff_basis plain = event->basis == BASIS_STEADY ? BASIS_SHARES : event->basis;
	enum part total = event->has_total ? PART_TOTAL : PART_SELF;
	event->rows = g_new(struct diff_row, diff->match->nr_functions + 1);
	for (uint32_t function = 0; function < diff->match->nr_functions; function++)
		if (is_present(scales.sides, function))
			event->rows[event->nr_rows++] = (struct diff_row){
				&diff->match->functions[function],
				g_ptr_array_ref(objects->pdata[function]),
				scales_compare(&scales, event->basis, PART_SELF, function),
				scales_compare(&scales, event->basis, total, function),
				scales_compare(&scales, plain, PART_SELF, function),
				scales_compare(&scales, plain, total, function),
			};
	verdicts_settle(diff, event, &scales);
	qsort(event->rows, event->nr_rows, sizeof(*event->rows), compare_rows);
	scales_clear(&scales);
}

static int64_t source_duration(const struct analysis *analysis, uint32_t source)
{
	double first = INFINITY, last = -INFINITY;
	for (uint32_t id = 1; id < profile_len(analysis->profile, TABLE_SPAN); id++) {
		const struct span *span = profile_span(analysis->profile, id);
		if (span->source != source)
			continue;
		first = fmin(first, span->start);
		last = fmax(last, (double)span->start + span->duration);
	}
	return last > first && last - first < 0x1p63 ? (int64_t)(last - first) : 0;
}

static void add_wall_time(struct diff *diff)
{
	struct scatter times[NR_SIDES] = { 0 };
	struct cost sums[NR_SIDES] = { 0 };
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		const struct analysis *analysis = side == BEFORE ? diff->before : diff->after;
		for (uint32_t run = 0; run < diff->nr_runs[side]; run++) {
			uint32_t source = diff_run_source(diff, side, run);
			int64_t time =
				source ? source_duration(analysis, source) : analysis->duration;
			if (time <= 0)
				return;
			scatter_add(&times[side], time);
			cost_add(&sums[side], (struct cost){ 1, time });
		}
	}
	double gap = times[AFTER].mean - times[BEFORE].mean;
	struct change change = {
		sums[BEFORE], sums[AFTER], times[BEFORE].mean, times[AFTER].mean, gap, gap, gap
	};
	change_widen(&change,
		     scatter_reach(times[BEFORE], times[AFTER], deviations_for(diff, 1), 0));
	diff->totals[diff->nr_totals++] = (struct diff_total){ "wall time", "nanoseconds", change };
}

static char *list_events(const struct analysis *analysis)
{
	GString *list = g_string_new(NULL);
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		g_string_append_printf(list, "%s%s (%s)", i ? ", " : "", analysis->events[i].name,
				       analysis->events[i].unit);
	return g_string_free(list, false);
}

/** Adds to @one_sided the events that have no shares to compare, but have a total. */
static bool match_events(struct diff *diff, GArray *one_sided, GError **error)
{
	const struct analysis *before = diff->before, *after = diff->after;
	g_autofree char *empty = NULL;
	for (uint32_t i = 0; i < after->nr_events; i++) {
		const struct event *new = &after->events[i];
		int match = analysis_find_event(before, new);
		if (match < 0)
			continue;
		const struct event *old = &before->events[match];
		bool has_total = SHAPE_STACKS == old->shape && SHAPE_STACKS == new->shape;
		struct diff_event event = { match, i, new->name, new->unit, has_total };
		// What matters of memory that is held is how much it grew.
		event.basis = diff->options.basis == BASIS_STEADY && event_is_level(after, new)
				      ? BASIS_ABSOLUTE
				      : diff->options.basis;
		bool has_any = old->total.weight || new->total.weight;
		bool has_both = old->total.weight && new->total.weight;
		if (event.basis == BASIS_ABSOLUTE ? !has_any : !has_both) {
			if (has_any)
				g_array_append_val(one_sided, event);
			g_free(empty);
			empty = g_strdup_printf("there are no samples of %s %s", new->name,
						old->total.weight ? "after" : "before");
			continue;
		}
		diff->events[diff->nr_events++] = event;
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
	diff->totals = g_new(struct diff_total, after->nr_events + 1);
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		const struct profile *profile = (side == BEFORE ? before : after)->profile;
		diff->nr_runs[side] =
			options->has_runs[side] ? profile_len(profile, TABLE_SOURCE) - 1 : 1;
	}
	g_autoptr(GArray) one_sided = g_array_new(false, false, sizeof(struct diff_event));
	if (!match_events(diff, one_sided, error))
		return NULL;
	note_unnamed_gap(diff);

	g_autoptr(GPtrArray) objects = list_objects(diff);
	for (uint32_t i = 0; i < diff->nr_events; i++)
		fill_event(diff, &diff->events[i], objects);
	for (guint i = 0; i < one_sided->len; i++) {
		struct scales scales = weigh_event(
			diff, &g_array_index(one_sided, struct diff_event, i), diff->nr_events);
		scales_clear(&scales);
	}
	add_wall_time(diff);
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
	g_free(diff->totals);
	function_match_free(diff->match);
	g_free(diff);
}

const char *diff_basis_name(enum diff_basis basis)
{
	static const char *const names[] = { "steady", "absolute", "share" };
	return names[basis];
}

const char *diff_verdict_name(enum diff_verdict verdict)
{
	static const char *const names[] = { "grew", "shrank", "caller", "unchanged" };
	return names[verdict];
}

char *diff_describe_basis(const struct diff *diff, const struct diff_event *event)
{
	quantity_text count;
	if (event->basis == BASIS_STEADY)
		return g_strdup_printf("Percent of the total before, scaled by %s that held steady "
				       "(at %.2f times the cost).",
				       quantity_counted(count, event->nr_steady, "function"),
				       event->steady_ratio);
	if (event->basis == BASIS_ABSOLUTE)
		return g_strdup("Amounts as recorded.");
	return g_strconcat(diff->options.basis == BASIS_STEADY ? "No steady majority. " : "",
			   "Shares of each side's total: when one grows, the others fall.", NULL);
}

struct node_change *diff_call_tree(const struct diff *diff, const struct diff_event *event,
				   const struct call_tree *after, struct call_tree_options shape,
				   struct cost *gone)
{
	const struct function_match *match = diff->match;
	g_autofree bool *changed = g_new0(bool, match->nr_functions);
	for (uint32_t i = 0; i < event->nr_changed + event->nr_callers; i++)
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
