#include <math.h>

#include "base/quantity.h"
#include "formats/out/diff.h"
#include "formats/out/text/facts.h"

#define WIDE_TERMINAL 130

typedef char value_text[sizeof(quantity_text) + 8];

/** @unit is NULL for a percentage. A step has a sign, and is in points. */
static const char *format_value(value_text text, double value, const char *unit, bool step)
{
	quantity_text amount;
	if (unit)
		g_snprintf(text, sizeof(value_text), "%s%s",
			   value < 0	   ? "-"
			   : step && value ? "+"
					   : "",
			   quantity_of(amount,
				       fabs(value) < 0x1p63 ? llround(fabs(value)) : INT64_MAX,
				       unit));
	else
		g_snprintf(text, sizeof(value_text),
			   !step   ? "%.2f%%"
			   : value ? "%+.2f"
				   : "%.2f",
			   value);
	return text;
}

/** The columns that one of a row's changes has besides the change itself. */
struct extras {
	bool sides, interval;
};

static void add_columns(struct text_table *table, const char *group, struct extras extras)
{
	if (extras.sides) {
		text_table_add_column(table, COLUMN_NUMBER, group, "Before");
		text_table_add_column(table, COLUMN_NUMBER, group, "After");
	}
	text_table_add_column(table, COLUMN_NUMBER, group, "Change");
	if (extras.interval)
		text_table_add_column(table, COLUMN_NUMBER, group, "Interval");
}

static void add_cells(struct text_table *table, const struct change *change, const char *unit,
		      struct extras extras)
{
	value_text one, other;
	if (extras.sides) {
		text_table_add_text(table, format_value(one, change->before, unit, false));
		text_table_add_text(table, format_value(one, change->after, unit, false));
	}
	text_table_add_cell(table, "%s%s", format_value(one, change->change, unit, true),
			    change->significant ? " *" : "  ");
	if (extras.interval)
		text_table_add_cell(table, "%s to %s", format_value(one, change->low, unit, true),
				    format_value(other, change->high, unit, true));
}

static void write_summary(const struct diff *diff, const struct diff_event *event,
			  struct text_style style, FILE *out)
{
	const struct change *overall = &event->overall;
	value_text before, after, change;
	text_write_fact(style, out, "Overall:", "%s went from %s to %s (%s%s)", event->name,
			format_value(before, overall->before, event->unit, false),
			format_value(after, overall->after, event->unit, false),
			format_value(change, overall->change, event->unit, true),
			overall->significant || !overall->change ? "" : ", within noise");
	const char *scale = diff->options.absolute ? "" : " Changes are in points of share.";
	if (event->sampled)
		text_write_fact(style, out, "Changed:",
				"%u of %u functions beyond noise (*), with %g%% confidence in all "
				"intervals at once.%s",
				event->nr_significant, event->nr_rows, diff->options.confidence,
				scale);
	else
		text_write_fact(style, out, "Changed:",
				"%u of %u functions (*). These costs are not samples, so they are "
				"taken as exact.%s",
				event->nr_significant, event->nr_rows, scale);
}

static void write_rows(const struct diff *diff, const struct diff_event *event, uint32_t limit,
		       struct text_style style, FILE *out)
{
	const char *unit = diff->options.absolute ? event->unit : NULL;
	// On a terminal of ordinary width, all of them twice would leave no room for the name.
	bool wide = !style.width || style.width >= WIDE_TERMINAL;
	struct extras self = { true, event->sampled }, total = { wide, wide && event->sampled };
	g_autoptr(TextTable) table = text_table_new();
	add_columns(table, "Self", self);
	if (event->has_total)
		add_columns(table, "Total", total);
	text_table_add_column(table, COLUMN_NAME, NULL, "Function");

	uint32_t shown = limit ? MIN(limit, event->nr_rows) : event->nr_rows;
	for (const struct diff_row *row = event->rows; row < event->rows + shown; row++) {
		add_cells(table, &row->self, unit, self);
		if (event->has_total)
			add_cells(table, &row->total, unit, total);
		text_table_add_text(table, row->function->label);
	}
	text_table_write(table, style, out);
	if (shown < event->nr_rows)
		fprintf(out, "%u more; --limit 0 shows all\n", event->nr_rows - shown);
}

void diff_write_text(const struct diff *diff, uint32_t limit, struct text_style style, FILE *out)
{
	fputs("Before\n", out);
	text_write_facts(diff->before, style, out);
	fputs("\nAfter\n", out);
	text_write_facts(diff->after, style, out);
	for (uint32_t i = 0; i < diff->nr_events; i++) {
		fputc('\n', out);
		write_summary(diff, &diff->events[i], style, out);
		fputc('\n', out);
		write_rows(diff, &diff->events[i], limit, style, out);
	}
}
