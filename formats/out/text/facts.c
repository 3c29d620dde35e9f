#include "formats/out/text/facts.h"

#include <stddef.h>

#include "analyze/charging/own.h"
#include "analyze/charging/wait_callers.h"
#include "analyze/events/measure.h"
#include "analyze/quality/quality.h"
#include "analyze/views/inventory.h"
#include "base/quantity.h"
#include "base/text.h"

#define MAX_NAMED 3
#define MAX_REMARKS 8

void text_write_fact(struct text_style style, FILE *out, const char *label, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autoptr(GString) line = g_string_new(NULL);
	g_string_printf(line, "%-10s", label);
	g_string_append_vprintf(line, format, args);
	va_end(args);
	text_write_wrapped(line->str, style, out);
}

// Appends the distinct values of the sources' string field at @offset: "a, b and 7 more".
static void append_distinct(GString *line, const struct analysis *analysis, const char *before,
			    size_t offset)
{
	g_autoptr(GPtrArray) texts = inventory_texts(analysis, TABLE_SOURCE, offset);
	for (guint i = 0; i < MIN(texts->len, MAX_NAMED); i++)
		g_string_append_printf(line, "%s%s", i ? ", " : before, (char *)texts->pdata[i]);
	if (texts->len > MAX_NAMED)
		g_string_append_printf(line, " and %u more", texts->len - MAX_NAMED);
}

static void write_recording(const struct analysis *analysis, struct text_style style, FILE *out)
{
	g_autoptr(GString) line = g_string_new(NULL);
	quantity_text text;
	append_distinct(line, analysis, " ", offsetof(struct source, target));
	append_distinct(line, analysis, " on ", offsetof(struct source, host));
	if (analysis->start_time)
		g_string_append_printf(line, " at %s", quantity_date(text, analysis->start_time));
	if (analysis->duration)
		g_string_append_printf(line, " for %s",
				       quantity_duration(text, analysis->duration));
	append_distinct(line, analysis, " by ", offsetof(struct source, tool));
	if (line->len)
		text_write_fact(style, out, "Recorded:", "%s", line->str + 1);
}

static void write_event(const struct analysis *analysis, const struct event *event,
			struct text_style style, FILE *out)
{
	const struct series *series = profile_series(analysis->profile, event->series);
	g_autoptr(GString) line = g_string_new(event->name);
	quantity_text text;
	if (!(series->flags & SERIES_UNCOUNTED))
		g_string_append_printf(line, ", %s",
				       quantity_counted(text, event->total.samples, "sample"));
	if (series->frequency)
		g_string_append_printf(line, " at %u Hz", series->frequency);
	if (series->flags & SERIES_UNCOUNTED || event->total.weight != event->total.samples)
		g_string_append_printf(line, ", %s %s",
				       quantity_of(text, event->total.weight, event->unit),
				       series->flags & SERIES_LEVEL	 ? "at the peak"
				       : event_is_level(analysis, event) ? "at the end"
									 : "in all");
	if (series->flags & (SERIES_NO_KERNEL | SERIES_NO_USER))
		g_string_append(line, series->flags & SERIES_NO_USER ? ", kernel code only"
								     : ", user code only");
	if (event->shape != SHAPE_STACKS)
		g_string_append(line, event->shape == SHAPE_ARCS ? ", call arcs but no stacks"
								 : ", no stacks");
	text_write_fact(style, out, "Event:", "%s", line->str);
}

static void append_share(GString *line, int64_t part, int64_t whole, const char *what)
{
	quantity_text text;
	if (part)
		g_string_append_printf(line, "; %s %s",
				       quantity_percent(text, percent_of(part, whole)), what);
}

static bool has_whole_stacks(const struct event *event)
{
	return event->shape == SHAPE_STACKS && event->total.samples && !event->flaws.truncated &&
	       !event->flaws.unwind_failed;
}

static char *describe_quality(const struct analysis *analysis, uint32_t index, bool is_whole)
{
	const struct event *event = &analysis->events[index];
	const struct event_quality *quality = quality_of(analysis, index);
	quantity_text text, share;
	GString *line = g_string_new(quality_headline(analysis, index));
	g_string_append_printf(line, "; %s lost",
			       quality->lost ? quantity_counted(text, quality->lost, "record")
					     : "none");
	if (quality->lost_weight > 0)
		g_string_append_printf(
			line, " (up to %s)",
			quantity_percent_bound(share, quality_lost_percent(quality)));
	if (quality->throttled)
		g_string_append_printf(line, "; throttled %s",
				       quantity_counted(text, quality->throttled, "time"));
	append_share(line, event->flaws.truncated, event->total.weight, "in truncated stacks");
	append_share(line, event->flaws.unwind_failed, event->total.weight,
		     "in stacks not fully unwound");
	if (is_whole)
		g_string_append(line, "; no stack cut short");
	append_share(line, event->flaws.unnamed, event->total.weight, "in unnamed code");
	return g_string_free(line, false);
}

static void write_about_event(const struct analysis *analysis, uint32_t event, const char *label,
			      const char *text, struct text_style style, FILE *out)
{
	bool is_alone = analysis->nr_events == 1;
	text_write_fact(style, out, label, "%s%s%s", is_alone ? "" : analysis->events[event].name,
			is_alone ? "" : ": ", text);
}

/** An event that has no stacks does not differ by that alone. */
static bool are_alike_in_quality(const struct analysis *analysis)
{
	g_autofree char *first = describe_quality(analysis, 0, false);
	for (uint32_t i = 1; i < analysis->nr_events; i++) {
		g_autofree char *line = describe_quality(analysis, i, false);
		if (!g_str_equal(line, first))
			return false;
	}
	return true;
}

static void write_quality(const struct analysis *analysis, struct text_style style, FILE *out)
{
	if (are_alike_in_quality(analysis)) {
		bool is_whole = false;
		for (uint32_t i = 0; i < analysis->nr_events; i++)
			is_whole |= has_whole_stacks(&analysis->events[i]);
		g_autofree char *line = describe_quality(analysis, 0, is_whole);
		text_write_fact(style, out, "Quality:", "%s", line);
	} else {
		for (uint32_t i = 0; i < analysis->nr_events; i++) {
			g_autofree char *line = describe_quality(
				analysis, i, has_whole_stacks(&analysis->events[i]));
			write_about_event(analysis, i, "Quality:", line, style, out);
		}
	}
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		g_autofree char *audit = quality_describe_audit(analysis, i);
		if (audit)
			write_about_event(analysis, i, "Audit:", audit, style, out);
	}
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		g_autofree char *margin = quality_describe_margin(analysis, i);
		if (margin)
			text_write_fact(style, out, "Note:", "%s", margin);
	}
}

static void write_remarks(const struct analysis *analysis, struct text_style style, FILE *out)
{
	g_autoptr(GPtrArray) texts =
		inventory_texts(analysis, TABLE_REMARK, offsetof(struct remark, text));
	for (guint i = 0; i < MIN(texts->len, MAX_REMARKS); i++)
		text_write_fact(style, out, "Note:", "%s", (char *)texts->pdata[i]);
	if (texts->len > MAX_REMARKS)
		text_write_fact(style, out, "Note:", "`opar info --json` gives %u more",
				texts->len - MAX_REMARKS);
}

static void write_missing(const struct analysis *analysis, struct text_style style, FILE *out)
{
	uint32_t count = 0;
	for (uint32_t id = 1; id < analysis->objects->len; id++) {
		const struct object_facts *facts = object_facts_at(analysis->objects, id);
		// The kernel and its modules are named without their files.
		count += profile_object(analysis->profile, id)->kind == OBJECT_FILE &&
			 facts->verdict.kind == VERDICT_MISSING && !facts->links->len;
	}
	if (count)
		text_write_fact(style, out, "Missing:", "%u %s; `opar info` says which and why",
				count, count == 1 ? "binary" : "binaries");
}

void text_write_facts(const struct analysis *analysis, struct text_style style, FILE *out)
{
	write_recording(analysis, style, out);
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		write_event(analysis, &analysis->events[i], style, out);
	g_autofree char *options = selection_describe(&analysis->options->selection);
	g_autofree char *selection = text_clean(options);
	quantity_text count;
	if (*selection)
		text_write_fact(style, out, "Selected:", "%s, leaving out %s", selection,
				quantity_counted(count, analysis->quality.unselected, "sample"));
	if (own_is_charged(analysis))
		text_write_fact(style, out, "Charged:", "to the innermost frame of own code%s",
				analysis->options->own ? "" : "; --sort self shows all code");
	else if (wait_callers_are_charged(analysis))
		text_write_fact(
			style, out, "Charged:",
			"waits, to the code that asked for them; --sort self shows all code");
	write_quality(analysis, style, out);
	write_missing(analysis, style, out);
	write_remarks(analysis, style, out);
}
