// GitHub's Markdown. Whatever comes from a profile is in a code span, where nothing is markup, a
// link or a mention.
#include "formats/out/diff.h"
#include "formats/out/text/diff_words.h"

static void write_code(const char *text, bool in_table, FILE *out)
{
	size_t longest = 0;
	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		longest = MAX(longest, strspn(at, "`"));
	g_autofree char *fence = g_strnfill(longest + 1, '`');
	const char *padding = longest || !*text ? " " : "";
	fprintf(out, "%s%s", fence, padding);
	for (const char *at = text; *at; at++) {
		if (in_table && *at == '|')
			fputc('\\', out);
		fputc(*at, out);
	}
	fprintf(out, "%s%s", padding, fence);
}

static void write_step(const struct change *change, const char *unit, FILE *out)
{
	value_text text;
	const char *bold = change->significant ? "**" : "";
	fprintf(out, " %s%s%s |", bold, diff_format_value(text, change->change, unit, true), bold);
}

static void write_row(const struct diff_event *event, const struct diff_row *row, FILE *out)
{
	const char *unit = diff_row_unit(event);
	value_text before, after;
	fputs("| ", out);
	write_code(row->function->label, true, out);
	fprintf(out, " | %s | %s | %s |", diff_verdict_name(row->verdict),
		diff_format_value(before, row->self.before, unit, false),
		diff_format_value(after, row->self.after, unit, false));
	write_step(&row->self, unit, out);
	if (event->has_total)
		write_step(&row->total, unit, out);
	fputc('\n', out);
}

static void write_event(const struct diff *diff, const struct diff_event *event, uint32_t limit,
			FILE *out)
{
	g_autofree char *count = diff_describe_count(event, "", "");
	g_autofree char *basis = diff_describe_basis(diff, event);
	g_autofree char *noise = diff_describe_noise(diff, event);
	fputs("\n#### ", out);
	write_code(event->name, false, out);
	fprintf(out, "\n\nChanged: %s.\n\n", count);
	uint32_t marked = event->nr_changed + event->nr_callers;
	uint32_t shown = limit ? MIN(limit, marked) : marked;
	if (shown) {
		fprintf(out, "| Function | Verdict | Self before | Self after | Self change |%s\n",
			event->has_total ? " Total change |" : "");
		fprintf(out, "|---|---|--:|--:|--:|%s\n", event->has_total ? "--:|" : "");
		for (uint32_t i = 0; i < shown; i++)
			write_row(event, &event->rows[i], out);
		fputc('\n', out);
	}
	if (shown < marked)
		fprintf(out, "%u more are not shown. ", marked - shown);
	fprintf(out, "%s %s\n", basis, noise);
}

void diff_write_markdown(const struct diff *diff, const GPtrArray *failures, uint32_t limit,
			 FILE *out)
{
	fprintf(out, "### Profile comparison%s\n\n", failures->len ? ": failed" : "");
	for (guint i = 0; i < failures->len; i++) {
		fputs("- **Failed:** ", out);
		write_code(failures->pdata[i], false, out);
		fputc('\n', out);
	}
	for (uint32_t i = 0; i < diff->nr_totals; i++) {
		g_autofree char *text = diff_describe_total(&diff->totals[i]);
		fputs("- ", out);
		write_code(diff->totals[i].name, false, out);
		fprintf(out, " went %s\n", text);
	}
	for (uint32_t i = 0; i < diff->nr_events; i++)
		write_event(diff, &diff->events[i], limit, out);
}
