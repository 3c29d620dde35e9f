#include "analyze/views/periods.h"

#include <math.h>
#include <string.h>

#include "analyze/events/measure.h"
#include "analyze/tally/tally.h"
#include "analyze/views/time_axis.h"
#include "archive/model/recorded.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/quantity.h"

#define USUAL_PERIODS 30
#define MOST_CARRIED (4 * 1000 * 1000) // entries of levels, in all rows
#define SHORTEST_ON_CLOCK (60 * SECOND)

struct entry_key {
	uint32_t bucket, label;
};

struct builder {
	const struct analysis *analysis;
	const struct ranking_options *options;
	struct periods *periods;
	struct time_axis axis;
	int64_t first, end;
};

static bool check_events(const struct analysis *analysis, GError **error)
{
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		bool is_level =
			profile_series(analysis->profile, event->series)->flags & SERIES_LEVEL;
		if (is_level || (!event->timed && (event->total.samples || event->total.weight)))
			return fail(error, ERROR_UNSUPPORTED, "%s has no rows over time, as %s%s",
				    event->name,
				    is_level ? "it is a level" : "its samples have no times",
				    analysis->nr_events > 1 ? "; --event picks another" : "");
	}
	return true;
}

static char *make_label(const struct builder *builder, const struct tally_key *key)
{
	const struct analysis *analysis = builder->analysis;
	struct ranking_row row = { analysis_leaf_site(analysis, key->stack), key->thread,
				   key->source, key->cpu };
	GString *label = g_string_new(NULL);
	for (unsigned i = 0; i < builder->options->nr_keys; i++) {
		enum key by = builder->options->keys[i];
		g_autofree char *text =
			by == KEY_FUNCTION
				? g_strdup(analysis_site_routine(analysis, row.site)->label)
				: ranking_label(analysis, &row, by);
		g_string_append_printf(label, "%s%s", i ? ", " : "", text);
	}
	return g_string_free(label, false);
}

/** Returns the index of each cell's label. */
static uint32_t *label_cells(const struct builder *builder, const struct tally *tally)
{
	GPtrArray *labels = builder->periods->labels;
	uint32_t *of_cell = g_new(uint32_t, tally->nr_rows);
	g_autoptr(GHashTable) ids = g_hash_table_new(hash_string, g_str_equal);
	g_auto(RowMap) of_key;
	row_map_init(&of_key, sizeof(struct tally_key), sizeof(uint32_t));
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		uint32_t *id = row_map_get(&of_key, &tally->cells[row].key);
		g_autofree char *label = *id ? NULL : make_label(builder, &tally->cells[row].key);
		*id = *id ?: GPOINTER_TO_UINT(g_hash_table_lookup(ids, label));
		if (!*id) {
			*id = labels->len + 1;
			g_hash_table_insert(ids, label, GUINT_TO_POINTER(*id));
			g_ptr_array_add(labels, g_steal_pointer(&label));
		}
		of_cell[row] = *id - 1;
	}
	return of_cell;
}

static struct cost *entry_costs(const struct builder *builder, uint32_t id)
{
	return row_map_at(&builder->periods->entry_costs, id);
}

static void add_up(struct builder *builder)
{
	const struct analysis *analysis = builder->analysis;
	struct periods *periods = builder->periods;
	unsigned split = ranking_split(builder->options) | TALLY_CHANGES;
	struct cell_options options = { split & TALLY_NO_STACK ? split : split | TALLY_LEAF_ONLY,
					.start = builder->axis.start,
					.bucket_size = builder->axis.size };
	g_autoptr(Tally) tally = tally_build_cells(analysis, &options);
	g_autofree uint32_t *labels = label_cells(builder, tally);
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		const struct tally_cell *cell = &tally->cells[row];
		if (cell->bucket < 0)
			continue;
		size_t bucket = MIN(cell->bucket / builder->axis.size, builder->axis.count - 1);
		struct cost *costs = row_map_get(&periods->entry_costs,
						 &(struct entry_key){ bucket, labels[row] });
		cost_add(&costs[cell->event], tally->costs[row]);
		cost_add(&periods->costs[bucket * analysis->nr_events + cell->event],
			 tally->costs[row]);
	}
}

/** Turns the changes of a level into what is held at the end of each bucket. */
static bool carry_level(struct builder *builder, uint32_t event, GError **error)
{
	struct periods *periods = builder->periods;
	uint32_t nr_events = builder->analysis->nr_events, nr_labels = periods->labels->len;
	if (builder->axis.count * nr_labels > MOST_CARRIED)
		return fail(error, ERROR_LIMIT, "%s has too many rows; give a longer --bucket",
			    builder->analysis->events[event].name);
	g_autofree struct cost *held = g_new0(struct cost, nr_labels);
	for (uint32_t bucket = 0; bucket < builder->axis.count; bucket++) {
		struct cost all = { 0 };
		for (uint32_t label = 0; label < nr_labels; label++) {
			struct entry_key key = { bucket, label };
			uint32_t id = held[label].weight
					      ? row_map_add(&periods->entry_costs, &key)
					      : table_find(&periods->entry_costs.keys, &key);
			if (!id)
				continue;
			cost_add(&held[label], entry_costs(builder, id)[event]);
			entry_costs(builder, id)[event] = held[label];
			cost_add(&all, held[label]);
		}
		periods->costs[(size_t)bucket * nr_events + event] = all;
	}
	return true;
}

static int compare_entries(const void *left, const void *right, void *user)
{
	const struct builder *builder = user;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct entry_key *keys = table_row(&builder->periods->entry_costs.keys, 0);
	void **labels = builder->periods->labels->pdata;
	return (int)(keys[a].bucket - keys[b].bucket)
		?: costs_compare(builder->analysis, entry_costs(builder, a), entry_costs(builder, b))
		?: strcmp(labels[keys[a].label], labels[keys[b].label]);
}

static bool takes_entry(const struct builder *builder, const struct period *period,
			const struct cost *costs)
{
	if (period->nr_entries == (builder->options->limit ?: UINT32_MAX))
		return false;
	for (uint32_t i = 0; i < builder->analysis->nr_events; i++)
		if (fabs(percent_of(costs[i].weight, period->costs[i].weight)) >=
		    builder->options->threshold)
			return true;
	return false;
}

static void rank_entries(struct builder *builder)
{
	struct periods *periods = builder->periods;
	uint32_t count = periods->entry_costs.keys.len - 1;
	g_autoptr(GArray) order = g_array_sized_new(false, false, sizeof(uint32_t), count);
	for (uint32_t id = 1; id <= count; id++)
		g_array_append_val(order, id);
	g_array_sort_with_data(order, compare_entries, builder);
	struct period_entry *next = (void *)g_array_set_size(periods->entries, count)->data;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t id = g_array_index(order, uint32_t, i);
		const struct entry_key *key = table_row(&periods->entry_costs.keys, id);
		struct period *period = &g_array_index(periods->rows, struct period, key->bucket);
		if (!takes_entry(builder, period, entry_costs(builder, id)))
			continue;
		period->entries = period->entries ?: next;
		period->nr_entries++;
		*next++ = (struct period_entry){ periods->labels->pdata[key->label],
						 entry_costs(builder, id) };
	}
}

static void lay_out_rows(const struct builder *builder)
{
	const struct analysis *analysis = builder->analysis;
	g_autoptr(GArray) recorded =
		profile_recorded(analysis->profile, analysis->selected_sources, analysis->origin);
	guint next = 0;
	for (int64_t i = 0; i < builder->axis.count; i++) {
		int64_t edge = builder->axis.start + i * builder->axis.size;
		int64_t start = MAX(edge, builder->first);
		int64_t end = MIN(edge + builder->axis.size, builder->end);
		struct period period = { start, end - start,
					 .costs = builder->periods->costs +
						  i * analysis->nr_events };
		for (; next < recorded->len; next++) {
			struct date_range stretch =
				g_array_index(recorded, struct date_range, next);
			int64_t since = (uint64_t)stretch.since - analysis->origin;
			int64_t until = (uint64_t)stretch.until - analysis->origin;
			int64_t from = CLAMP(since, start, end), to = CLAMP(until, from, end);
			period.recorded +=
				analysis_selected_part(analysis, 0, from, to - from, to - from);
			if (until > end)
				break;
		}
		g_array_append_val(builder->periods->rows, period);
	}
}

static bool is_gap(const struct analysis *analysis, const struct period *period)
{
	return !period->recorded && costs_are_zero(analysis, period->costs);
}

static void join_gaps(const struct analysis *analysis, GArray *rows)
{
	struct period *all = (struct period *)rows->data;
	guint count = 0;
	for (guint i = 0; i < rows->len; i++)
		if (count && is_gap(analysis, &all[i]) && is_gap(analysis, &all[count - 1]))
			all[count - 1].duration += all[i].duration;
		else
			all[count++] = all[i];
	g_array_set_size(rows, count);
}

static void find_extent(struct builder *builder)
{
	const struct analysis *analysis = builder->analysis;
	int64_t first = analysis->start_offset, end = analysis->end_offset;
	if (analysis->first_hit < analysis->end_of_hits) {
		first = MIN(first, analysis->first_hit);
		end = MAX(end, analysis->end_of_hits);
	}
	builder->first = CLAMP(first, -LONGEST_TIME, LONGEST_TIME);
	builder->end = CLAMP(end, builder->first, LONGEST_TIME);
}

struct periods *periods_build(const struct analysis *analysis, int64_t bucket_size,
			      const struct ranking_options *options, GError **error)
{
	if (!check_events(analysis, error))
		return NULL;
	struct builder builder = { analysis, options };
	find_extent(&builder);
	const struct selection *selection = &analysis->options->selection;
	int64_t first = builder.first, end = builder.end;
	bool on_clock = analysis->origin > 0 && !selection->times &&
			(date_range_is_set(&selection->dates) || end >= SHORTEST_ON_CLOCK);
	builder.axis = bucket_size
			       ? time_axis_make(analysis, on_clock, first, end,
						MIN(bucket_size, LONGEST_TIME))
			       : time_axis_choose(analysis, on_clock, first, end, 0, USUAL_PERIODS);
	quantity_text count, limit;
	if (builder.axis.count > LIMIT_PERIODS)
		return fail_null(error, ERROR_LIMIT,
				 "that makes %s, and the limit is %s; give a longer --bucket",
				 quantity_counted(count, builder.axis.count, "bucket"),
				 quantity_count(limit, LIMIT_PERIODS));
	struct periods *periods = builder.periods = g_new(struct periods, 1);
	*periods = (struct periods){
		on_clock,
		builder.axis.size,
		.rows = g_array_new(false, false, sizeof(struct period)),
		.costs = g_new0(struct cost, builder.axis.count * analysis->nr_events),
		.entries = g_array_new(false, false, sizeof(struct period_entry)),
		.labels = g_ptr_array_new_with_free_func(g_free),
	};
	if (first == end)
		return periods;
	row_map_init(&periods->entry_costs, sizeof(struct entry_key),
		     analysis->nr_events * sizeof(struct cost));
	lay_out_rows(&builder);
	add_up(&builder);
	bool is_whole = true;
	for (uint32_t event = 0; is_whole && event < analysis->nr_events; event++)
		is_whole = !event_is_level(analysis, &analysis->events[event]) ||
			   carry_level(&builder, event, error);
	rank_entries(&builder);
	join_gaps(analysis, periods->rows);
	if (!is_whole)
		g_clear_pointer(&periods, periods_free);
	return periods;
}

void periods_free(struct periods *periods)
{
	g_array_unref(periods->rows);
	g_free(periods->costs);
	g_array_unref(periods->entries);
	row_map_clear(&periods->entry_costs);
	g_ptr_array_unref(periods->labels);
	g_free(periods);
}
