#include "formats/out/diff.h"
#include "formats/out/text/diff_words.h"
#include "formats/out/text/facts.h"

#define WIDE_TERMINAL 130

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
		      struct extras extras, char mark)
{
	value_text one, other;
	if (extras.sides) {
		text_table_add_text(table, diff_format_value(one, change->before, unit, false));
		text_table_add_text(table, diff_format_value(one, change->after, unit, false));
	}
	text_table_add_cell(table, "%s %c", diff_format_value(one, change->change, unit, true),
			    change->significant ? mark : ' ');
	if (extras.interval)
		text_table_add_cell(table, "%s to %s",
				    diff_format_value(one, change->low, unit, true),
				    diff_format_value(other, change->high, unit, true));
}

static void write_totals(const struct diff *diff, struct text_style style, FILE *out)
{
	for (uint32_t i = 0; i < diff->nr_totals; i++) {
		g_autofree char *text = diff_describe_total(&diff->totals[i]);
		text_write_fact(style, out, i ? "" : "Overall:", "%s went %s", diff->totals[i].name,
				text);
	}
}

static void write_verdict(const struct diff *diff, const struct diff_event *event,
			  struct text_style style, FILE *out)
{
	g_autofree char *count = diff_describe_count(event, " (*)", " (^)");
	g_autofree char *basis = diff_describe_basis(diff, event);
	text_write_fact(style, out, "Changed:", "%s, in %s", count, event->name);
	text_write_fact(style, out, "Basis:", "%s", basis);
}

static void write_rows(const struct diff_event *event, uint32_t limit, struct text_style style,
		       FILE *out)
{
	const char *unit = diff_row_unit(event);
	// On a terminal of ordinary width, all of them twice would leave no room for the name.
	bool wide = style.width >= WIDE_TERMINAL;
	struct extras self = { true, event->sampled }, total = { wide, wide && event->sampled };
	g_autoptr(TextTable) table = text_table_new();
	add_columns(table, "Self", self);
	if (event->has_total)
		add_columns(table, "Total", total);
	text_table_add_column(table, COLUMN_NAME, NULL, "Function");

	uint32_t shown = limit ? MIN(limit, event->nr_rows) : event->nr_rows;
	for (const struct diff_row *row = event->rows; row < event->rows + shown; row++) {
		char mark = row->verdict == DIFF_CALLER ? '^' : '*';
		add_cells(table, &row->self, unit, self, mark);
		if (event->has_total)
			add_cells(table, &row->total, unit, total, mark);
		text_table_add_text(table, row->function->label);
	}
	text_table_write(table, style, out);
	if (shown < event->nr_rows)
		fprintf(out, "%u more; --limit 0 shows all\n", event->nr_rows - shown);
}

void diff_write_text(const struct diff *diff, uint32_t limit, struct text_style style, FILE *out)
{
	for (uint32_t i = 0; i < diff->nr_events; i++) {
		const struct diff_event *event = &diff->events[i];
		write_verdict(diff, event, style, out);
		if (i == 0)
			write_totals(diff, style, out);
		fputc('\n', out);
		write_rows(event, limit, style, out);
		g_autofree char *noise = diff_describe_noise(diff, event);
		text_write_fact(style, out, "Noise:", "%s", noise);
		fputc('\n', out);
	}
	fputs("Before\n", out);
	text_write_facts(diff->before, style, out);
	fputs("\nAfter\n", out);
	text_write_facts(diff->after, style, out);
}
