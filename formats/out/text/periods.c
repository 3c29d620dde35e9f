#include "formats/out/text/periods.h"

#include <math.h>

#include "analyze/events/measure.h"
#include "base/quantity.h"

#define BAR "##########"

struct layout {
	const struct analysis *analysis;
	const struct periods *periods;
	struct text_table *table;
	int nr_decimals;
	double peak; // the first event's highest rate
};

static bool is_time(const struct event *event)
{
	return g_str_equal(event->unit, "nanoseconds");
}

/** For each nanosecond that was recorded. */
static double rate_of(const struct period *period, uint32_t event)
{
	return period->recorded ? (double)period->costs[event].weight / (double)period->recorded
				: 0;
}

static const char *spell_time(const struct layout *layout, date_text text, int64_t time)
{
	if (layout->periods->on_clock)
		return date_spell(text, (uint64_t)layout->analysis->origin + time,
				  layout->nr_decimals);
	g_snprintf(text, sizeof(date_text), "%.*f s", layout->nr_decimals, (double)time / SECOND);
	return text;
}

static void add_entry(const struct layout *layout, const struct period *period, uint32_t index)
{
	const struct period_entry *entry = &period->entries[index];
	uint32_t event = 0;
	while (event + 1 < layout->analysis->nr_events && !entry->costs[event].weight)
		event++;
	text_table_add_cell(layout->table, "%.1f%%",
			    percent_of(entry->costs[event].weight, period->costs[event].weight));
	if (event)
		text_table_add_cell(layout->table, "%s (of %s)", entry->label,
				    layout->analysis->events[event].name);
	else
		text_table_add_text(layout->table, entry->label);
}

static void add_costs(const struct layout *layout, const struct period *period, uint32_t index)
{
	const struct event *event = &layout->analysis->events[index];
	quantity_text text;
	double rate = rate_of(period, index);
	text_table_add_text(layout->table,
			    event_amount(text, layout->analysis, event, period->costs[index]));
	bool is_first = period == (const struct period *)layout->periods->rows->data;
	if (event_is_level(layout->analysis, event))
		text_table_add_text(
			layout->table,
			is_first ? ""
				 : quantity_of(text,
					       (int64_t)((uint64_t)period->costs[index].weight -
							 period[-1].costs[index].weight),
					       event->unit));
	else if (is_time(event))
		text_table_add_cell(layout->table, "%.2f", rate);
	else
		text_table_add_text(layout->table,
				    quantity_of(text,
						llround(CLAMP(rate * SECOND, -0x1p62, 0x1p62)),
						event->unit));
}

static void add_period(const struct layout *layout, const struct period *period)
{
	const struct analysis *analysis = layout->analysis;
	struct text_table *table = layout->table;
	unsigned nr_amounts = 2 * analysis->nr_events + 1;
	date_text time;
	quantity_text length;
	text_table_add_text(table, spell_time(layout, time, period->start));
	if (!period->recorded && costs_are_zero(analysis, period->costs)) {
		text_table_add_text(table, "-");
		text_table_skip_cells(table, nr_amounts + 1);
		text_table_add_cell(table, "(not %s for %s)",
				    analysis->options->selection.times ? "recorded or selected"
								       : "recorded",
				    quantity_duration(length, period->duration));
		return;
	}
	text_table_add_text(table, quantity_duration(length, period->recorded));
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		add_costs(layout, period, i);
	double height = event_is_level(analysis, analysis->events) ? (double)period->costs->weight
								   : rate_of(period, 0);
	double share = layout->peak > 0 ? CLAMP(height / layout->peak, 0, 1) : 0;
	text_table_add_cell(table, "%-*.*s", (int)strlen(BAR), (int)lround(share * strlen(BAR)),
			    BAR);
	if (!period->nr_entries) {
		text_table_skip_cells(table, 1);
		text_table_add_text(table,
				    costs_are_zero(analysis, period->costs) ? "(no samples)" : "");
	}
	for (uint32_t i = 0; i < period->nr_entries; i++) {
		text_table_skip_cells(table, i ? nr_amounts + 2 : 0);
		add_entry(layout, period, i);
	}
}

void text_write_periods(const struct text_report *report, const struct periods *periods,
			const char *heading)
{
	const struct analysis *analysis = report->analysis;
	g_autoptr(TextTable) table = text_table_new();
	struct layout layout = { analysis, periods, table };
	for (int64_t unit = SECOND; periods->bucket_size % unit; unit /= 10)
		layout.nr_decimals++;
	text_table_add_column(table, COLUMN_NUMBER, NULL, "From");
	text_table_add_column(table, COLUMN_NUMBER, NULL, "Recorded");
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		text_table_add_column(table, COLUMN_NUMBER,
				      analysis->nr_events > 1 ? event->name : NULL,
				      text_amount_title(analysis, event));
		text_table_add_column(table, COLUMN_NUMBER, NULL,
				      event_is_level(analysis, event) ? "Change"
				      : is_time(event)		      ? "Threads"
								      : "A second");
	}
	text_table_add_column(table, COLUMN_NUMBER, NULL, "");
	text_table_add_column(table, COLUMN_NUMBER, NULL, "Self");
	text_table_add_column(table, COLUMN_NAME, NULL, heading);
	const struct period *rows = (struct period *)periods->rows->data;
	// A sliver at the edge of a recording has any rate, by chance.
	for (guint i = 0; i < periods->rows->len; i++) {
		int64_t length = event_is_level(analysis, analysis->events)
					 ? 1
					 : MAX(rows[i].recorded, periods->bucket_size / 2 + 1);
		layout.peak = MAX(layout.peak, (double)rows[i].costs->weight / (double)length);
	}
	for (guint i = 0; i < periods->rows->len; i++)
		add_period(&layout, &rows[i]);
	text_table_write(table, report->style, report->out);
}
