#include "formats/out/text/findings.h"

#include <string.h>

#include "analyze/views/findings.h"
#include "base/quantity.h"
#include "base/text.h"
#include "formats/out/text/facts.h"

#define MOST_STEPS 6	  // of a path
#define NOTABLE_PERCENT 5 // of a flaw
#define PLAIN_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./:=,+@"

static void write_spot(const struct text_report *report, const struct event *event,
		       const char *label, const struct hot_spot *spot)
{
	quantity_text text;
	g_autoptr(GString) line = g_string_new(NULL);
	g_string_printf(line, "%.1f%% ", percent_of(spot->weight, event->total.weight));
	if (event_is_waiting(report->analysis, event))
		g_string_append_printf(line, "(%s) ", quantity_of(text, spot->weight, event->unit));
	g_string_append(line, spot->routine->label);
	if (spot->line)
		g_string_append_printf(line, ", %.1f%% at %s:%u",
				       percent_of(spot->line_weight, event->total.weight),
				       text_base_name(analysis_text(report->analysis, spot->file)),
				       spot->line);
	if (spot->callee)
		g_string_append_printf(line, ", mostly in %s", spot->callee->name);
	text_write_fact(report->style, report->out, label, "%s", line->str);
}

static void write_event(const struct text_report *report, const struct event *event,
			const struct findings *findings)
{
	const char *label = event_is_waiting(report->analysis, event) ? "Waiting:" : "Hottest:";
	for (unsigned i = 0; i < findings->nr_spots; i++)
		write_spot(report, event, i ? "" : label, &findings->spots[i]);
	const GPtrArray *path = findings->path;
	if (path->len < 2)
		return;
	g_autoptr(GString) line = g_string_new(path->len > MOST_STEPS ? "…" : "");
	for (guint i = path->len - MIN(path->len, MOST_STEPS); i < path->len; i++)
		g_string_append_printf(line, "%s%s", line->len ? " > " : "",
				       ((const struct routine *)path->pdata[i])->name);
	text_write_fact(report->style, report->out, "Path:", "%.1f%% %s",
			percent_of(findings->path_weight, event->total.weight), line->str);
}

static void advise(const struct text_report *report, const char *text)
{
	text_write_fact(report->style, report->out, "Advice:", "%s", text);
}

static bool is_mostly_idle(const struct analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		if (event_is_waiting(analysis, &analysis->events[i]))
			return false;
	const struct event *event = analysis->events;
	return g_str_has_prefix(event->name, "cpu-clock") &&
	       g_str_equal(event->unit, "nanoseconds") && !analysis->quality.unselected &&
	       !analysis->quality.lost && !analysis->options->selection.filters[FILTER_EVENT] &&
	       event->total.weight < analysis->duration / 4;
}

static void write_advice(const struct text_report *report, const struct findings *findings)
{
	const struct event *event = report->analysis->events;
	const struct hot_spot *spot = findings->spots;
	if (!findings->has_own_code)
		advise(report, "no code here looks like your own; --own=GLOB says which is");
	if (percent_of(event->flaws.unnamed, event->total.weight) >= NOTABLE_PERCENT)
		advise(report,
		       "some code has no names; `opar enrich` adds debuginfo, and `opar info` "
		       "says whose is missing");
	else if (findings->has_own_code && !spot->line &&
		 profile_object(report->analysis->profile, spot->routine->object)->kind ==
			 OBJECT_FILE)
		advise(report, "for lines, build with -g, or add debuginfo with `opar enrich`");
	if (event->shape == SHAPE_FLAT)
		advise(report,
		       "without stacks, a library's cost is not charged to its caller; record "
		       "with --call-graph dwarf");
	if (percent_of(event->flaws.truncated, event->total.weight) >= NOTABLE_PERCENT)
		advise(report,
		       "deep stacks lack their outer callers; record with a larger --stack-size");
	if (is_mostly_idle(report->analysis))
		advise(report,
		       "the target was mostly not running; record with --off-cpu to see why");
}

static void append_word(GString *command, const char *before, const char *word)
{
	g_autofree char *clean = text_clean(word);
	g_autofree char *quoted = clean[strspn(clean, PLAIN_BYTES)] ? g_shell_quote(clean) : NULL;
	g_string_append_printf(command, " %s%s", before, quoted ?: clean);
}

static bool has_source(const struct profile *profile, uint32_t file)
{
	profile_for_each(profile, TABLE_LINK, id)
		if (profile_link(profile, id)->role == ROLE_SOURCE &&
		    profile_link(profile, id)->name == file)
			return true;
	return false;
}

// The command is not wrapped, so that it can be copied.
static void write_next(const struct text_report *report, const struct findings *findings,
		       char *const *inputs)
{
	const struct analysis *analysis = report->analysis;
	const struct analysis_options *options = analysis->options;
	const struct hot_spot *spot = findings->spots;
	bool annotates = spot->line && !inputs[1];
	bool has_stacks = analysis->events->shape == SHAPE_STACKS;
	if (!annotates && analysis->events->shape == SHAPE_FLAT)
		return;
	g_autoptr(GString) command = g_string_new(annotates ? "opar annotate" : "opar report");
	for (char **glob = options->own_globs; glob && *glob; glob++)
		append_word(command, "--own=", *glob);
	if (annotates && has_stacks && findings->has_own_code && !options->own_globs)
		g_string_append(command, " --own");
	if (annotates && !has_source(analysis->profile, spot->file))
		g_string_append(command, " --source-dir .");
	for (int filter = 0; filter < NR_FILTERS; filter++) {
		const GPtrArray *values = options->selection.filters[filter];
		g_autofree char *flag = g_strdup_printf("--%s=", filter_names[filter]);
		for (guint i = 0; values && i < values->len; i++)
			append_word(command, flag, values->pdata[i]);
	}
	for (char *const *input = inputs; *input; input++)
		append_word(command, annotates && !strpbrk(*input, "./-") ? "./" : "", *input);
	append_word(command, annotates ? "" : "--callers ", spot->routine->name);
	text_write_fact((struct text_style){ 0 }, report->out, "Next:", "%s", command->str);
}

void text_write_findings(const struct text_report *report, char *const *inputs)
{
	const struct analysis *analysis = report->analysis;
	g_auto(Findings) first;
	findings_gather(analysis, 0, &first);
	write_event(report, analysis->events, &first);
	bool has_written = first.nr_spots;
	for (uint32_t i = 1; i < analysis->nr_events; i++) {
		if (!event_is_waiting(analysis, &analysis->events[i]) ||
		    analysis->events[i].total.weight < analysis->duration / 100)
			continue;
		g_auto(Findings) waits;
		findings_gather(analysis, i, &waits);
		write_event(report, &analysis->events[i], &waits);
		has_written |= waits.nr_spots > 0;
	}
	if (first.nr_spots) {
		write_advice(report, &first);
		write_next(report, &first, inputs);
	}
	if (has_written)
		fputc('\n', report->out);
}
