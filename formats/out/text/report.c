#include "formats/out/text/report.h"

#include "analyze/events/measure.h"
#include "base/quantity.h"
#include "base/text.h"

#define MAX_INDENT 40

static const char *group_of(const struct analysis *analysis, const struct event *event)
{
	return analysis->nr_events > 1 ? event->name : NULL;
}

// The levels after the first are its parts, as of massif's memory. Their shares would say little.
static bool shows_shares(const struct analysis *analysis, const struct event *event)
{
	const struct profile *profile = analysis->profile;
	return event == analysis->events ||
	       !(profile_series(profile, event->series)->flags &
		 profile_series(profile, analysis->events->series)->flags & SERIES_LEVEL);
}

const char *text_amount_title(const struct analysis *analysis, const struct event *event)
{
	return !event_shows_weight(analysis, event)	 ? "Samples"
	       : g_str_equal(event->unit, "nanoseconds") ? "Time"
							 : "Amount";
}

static void add_amount_column(struct text_table *table, const struct analysis *analysis,
			      const struct event *event)
{
	text_table_add_column(table, COLUMN_NUMBER, NULL, text_amount_title(analysis, event));
}

static void add_amount(struct text_table *table, const struct analysis *analysis,
		       const struct event *event, struct cost cost)
{
	quantity_text text;
	text_table_add_text(table, event_amount(text, analysis, event, cost));
}

static void add_share(struct text_table *table, const struct event *event, struct cost cost)
{
	text_table_add_cell(table, "%.2f%%", percent_of(cost.weight, event->total.weight));
}

static bool arcs_have(const struct profile *profile, enum arc_field field)
{
	profile_for_each(profile, TABLE_ARC, id)
		if (profile_arc(profile, id)->has & field)
			return true;
	return false;
}

// Without callers, or without a key that varies along them, total would only repeat self.
static bool shows_total(const struct analysis *analysis, const struct event *event,
			const struct ranking_options *options)
{
	if (event->shape == SHAPE_ARCS)
		return options->nr_keys == 1 && options->keys[0] == KEY_FUNCTION &&
		       arcs_have(analysis->profile, ARC_HAS_COST);
	bool has_places = false;
	for (unsigned i = 0; i < options->nr_keys; i++)
		has_places |= options->keys[i] < KEY_THREAD;
	return has_places && event->shape == SHAPE_STACKS;
}

// A column that the keys do not ask for, and that helps to recognize a row; or NR_KEYS.
static enum key companion_key(const struct ranking_options *options)
{
	if (ranking_has_key(options, KEY_FUNCTION))
		return ranking_has_key(options, KEY_OBJECT) || ranking_has_key(options, KEY_ADDRESS)
			       ? NR_KEYS
			       : KEY_OBJECT;
	return ranking_has_key(options, KEY_LINE) || ranking_has_key(options, KEY_ADDRESS)
		       ? KEY_FUNCTION
		       : NR_KEYS;
}

static void add_key_column(struct text_table *table, enum key key)
{
	g_autofree char *title = g_strdup(key == KEY_CPU ? "CPU" : key_names[key]);
	*title = g_ascii_toupper(*title);
	bool is_path =
		key == KEY_LINE || key == KEY_FILE || key == KEY_OBJECT || key == KEY_ADDRESS;
	text_table_add_column(table, is_path ? COLUMN_PATH : COLUMN_NAME, NULL, title);
}

static void add_ranking_row(struct text_table *table, const struct text_report *report,
			    const struct ranking_options *options, const bool *has_total,
			    const struct ranking_row *row)
{
	const struct analysis *analysis = report->analysis;
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		if (shows_shares(analysis, event))
			add_share(table, event, row->self[i]);
		if (has_total[i])
			add_share(table, event, row->total[i]);
		add_amount(table, analysis, event,
			   report->amounts_are_totals ? row->total[i] : row->self[i]);
	}
	const struct routine *routine = analysis_site_routine(analysis, row->site);
	for (unsigned i = 0; i < options->nr_keys; i++) {
		g_autofree char *label = options->keys[i] == KEY_FUNCTION
						 ? g_strdup(routine->label)
						 : ranking_label(analysis, row, options->keys[i]);
		text_table_add_text(table, label);
	}
	if (companion_key(options) != NR_KEYS)
		text_table_add_text(table, companion_key(options) == KEY_FUNCTION
						   ? routine->label
						   : text_base_name(routine->object_path));
}

void text_write_ranking(const struct text_report *report, const struct ranking *ranking)
{
	const struct analysis *analysis = report->analysis;
	const struct ranking_options *options = &ranking->options;
	bool has_total[LIMIT_EVENTS];
	g_autoptr(TextTable) table = text_table_new();
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		text_table_add_column(table, COLUMN_NUMBER, group_of(analysis, event), "Self");
		has_total[i] =
			shows_shares(analysis, event) && shows_total(analysis, event, options);
		if (has_total[i])
			text_table_add_column(table, COLUMN_NUMBER, NULL, "Total");
		if (shows_shares(analysis, event))
			add_amount_column(table, analysis, event);
	}
	for (unsigned i = 0; i < options->nr_keys; i++)
		add_key_column(table, options->keys[i]);
	if (companion_key(options) != NR_KEYS)
		add_key_column(table, companion_key(options));
	for (uint32_t i = 0; i < ranking->nr_rows; i++)
		add_ranking_row(table, report, options, has_total, &ranking->rows[i]);
	text_table_write(table, report->style, report->out);
	if (ranking->nr_hidden)
		fprintf(report->out, "(%u more row%s; see --limit, --threshold)\n",
			ranking->nr_hidden, ranking->nr_hidden == 1 ? "" : "s");
}

// Returns, by node, how far to indent it. A lone callee stays under its caller, so that deep
// stacks do not run off the terminal; one that is marked has siblings.
static uint32_t *indent_nodes(const struct call_tree *tree, bool *marked)
{
	g_autofree uint32_t *nr_children = g_new0(uint32_t, tree->nr_nodes);
	for (uint32_t i = 1; i < tree->nr_nodes; i++)
		nr_children[tree->nodes[i].parent]++;
	uint32_t *indents = g_new0(uint32_t, tree->nr_nodes);
	for (uint32_t i = 1; i < tree->nr_nodes; i++) {
		uint32_t parent = tree->nodes[i].parent;
		marked[i] = nr_children[parent] > 1 || !parent;
		indents[i] = indents[parent] + marked[i];
	}
	return indents;
}

void text_write_tree(const struct text_report *report, const struct call_tree *tree,
		     const struct call_tree_options *shape)
{
	bool inverted = shape->inverted;
	const struct analysis *analysis = report->analysis;
	g_autoptr(TextTable) table = text_table_new();
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		text_table_add_column(table, COLUMN_NUMBER, group_of(analysis, event),
				      inverted && shows_shares(analysis, event) ? "Share"
										: "Total");
		if (!shows_shares(analysis, event))
			continue;
		if (!inverted)
			text_table_add_column(table, COLUMN_NUMBER, NULL, "Self");
		add_amount_column(table, analysis, event);
	}
	text_table_add_column(table, COLUMN_NAME, NULL,
			      inverted ? "Function, then its callers"
				       : "Function, then its callees");

	g_autofree bool *marked = g_new0(bool, tree->nr_nodes);
	g_autofree uint32_t *indents = indent_nodes(tree, marked);
	for (uint32_t node = 1; node < tree->nr_nodes; node++) {
		for (uint32_t i = 0; i < analysis->nr_events; i++) {
			bool has_shares = shows_shares(analysis, &analysis->events[i]);
			if (has_shares)
				add_share(table, &analysis->events[i],
					  call_tree_total(tree, node, i));
			if (has_shares && !inverted)
				add_share(table, &analysis->events[i],
					  call_tree_self(tree, node, i));
			add_amount(table, analysis, &analysis->events[i],
				   call_tree_total(tree, node, i));
		}
		uint32_t indent = indents[node];
		g_autofree char *level =
			indent > MAX_INDENT ? g_strdup_printf("[%u] ", indent) : NULL;
		text_table_add_cell(table, "%*s%s%s", 2 * MIN(indent, MAX_INDENT),
				    marked[node] ? "+ " : "", level ?: "", tree->nodes[node].name);
	}
	text_table_write(table, report->style, report->out);
	if (shape->threshold > 0)
		fprintf(report->out, "(cut below %g%%; see --threshold)\n", shape->threshold);
}

static void add_routine_cells(struct text_table *table, const char *before,
			      const struct routine *routine)
{
	text_table_add_cell(table, "%s%s", before, routine->label);
	text_table_add_text(table, text_base_name(routine->object_path));
}

static void add_edge_rows(struct text_table *table, const struct analysis *analysis,
			  const GPtrArray *edges, bool are_callers, bool has_calls)
{
	for (guint row = 0; edges && row < edges->len; row++) {
		const struct call_edge *edge = g_ptr_array_index(edges, row);
		for (uint32_t i = 0; i < analysis->nr_events; i++) {
			text_table_skip_cells(table, edge->has_cost ? 1 : 3);
			if (edge->has_cost) {
				add_share(table, &analysis->events[i], edge->costs[i]);
				add_amount(table, analysis, &analysis->events[i], edge->costs[i]);
			}
		}
		quantity_text calls;
		if (has_calls)
			text_table_add_text(table, edge->calls == NUMBER_UNKNOWN
							   ? ""
							   : quantity_count(calls, edge->calls));
		add_routine_cells(table, are_callers ? "  called by " : "  calls ",
				  &analysis->routines[are_callers ? edge->caller : edge->callee]);
	}
}

void text_write_neighbourhoods(const struct text_report *report,
			       const struct neighbourhood_options *wanted)
{
	const struct analysis *analysis = report->analysis;
	struct ranking_options order = { { KEY_FUNCTION }, 1, ORDER_TOTAL };
	g_autoptr(Ranking) functions = ranking_build(analysis, &order);
	g_autoptr(CallGraph) graph = call_graph_build(analysis, false);
	g_autoptr(GArray) neighbourhoods =
		call_graph_neighbourhoods(analysis, graph, functions, wanted);
	bool has_calls = arcs_have(analysis->profile, ARC_HAS_CALLS);
	bool has_costs = arcs_have(analysis->profile, ARC_HAS_COST);
	g_autoptr(TextTable) table = text_table_new();
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		text_table_add_column(table, COLUMN_NUMBER, group_of(analysis, event), "Self");
		text_table_add_column(table, COLUMN_NUMBER, NULL, "Total");
		add_amount_column(table, analysis, event);
	}
	if (has_calls)
		text_table_add_column(table, COLUMN_NUMBER, NULL, "Calls");
	add_key_column(table, KEY_FUNCTION);
	add_key_column(table, KEY_OBJECT);

	for (guint n = 0; n < neighbourhoods->len; n++) {
		const struct neighbourhood *own =
			&g_array_index(neighbourhoods, struct neighbourhood, n);
		text_table_skip_cells(table, n ? 3 * analysis->nr_events + has_calls + 2 : 0);
		for (uint32_t i = 0; i < analysis->nr_events; i++) {
			const struct event *event = &analysis->events[i];
			add_share(table, event, own->self[i]);
			if (event->shape == SHAPE_STACKS || has_costs)
				add_share(table, event, own->total[i]);
			else
				text_table_skip_cells(table, 1);
			add_amount(table, analysis, event, own->total[i]);
		}
		text_table_skip_cells(table, has_calls);
		add_routine_cells(table, "", &analysis->routines[own->routine]);
		add_edge_rows(table, analysis, own->callers, true, has_calls);
		add_edge_rows(table, analysis, own->callees, false, has_calls);
	}
	text_table_write(table, report->style, report->out);
}
