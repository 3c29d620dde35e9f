#include "formats/out/text/findings.h"

#include <string.h>

#include "analyze/views/findings.h"
#include "archive/model/waiting.h"
#include "base/quantity.h"
#include "base/text.h"
#include "formats/out/text/facts.h"
#include "formats/out/text/waits.h"

#define MOST_STEPS 6	  // of a path
#define NOTABLE_PERCENT 5 // of a flaw
#define WAIT_PERCENT 10	  // of the working threads' time, from which a wait is worth advice
#define PLAIN_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./:=,+@"

static void write_spot(const struct text_report *report, const struct event *event, int64_t total,
		       const char *label, const struct hot_spot *spot)
{
	quantity_text text;
	g_autoptr(GString) line = g_string_new(NULL);
	g_string_printf(line, "%.1f%% ", percent_of(spot->weight, total));
	if (event_is_waiting(report->analysis, event))
		g_string_append_printf(line, "(%s) ", quantity_of(text, spot->weight, event->unit));
	g_string_append(line, spot->routine->label);
	if (spot->line)
		g_string_append_printf(
			line, ", %.1f%% at %s:%u", percent_of(spot->line_weight, total),
			text_base_name(analysis_text(report->analysis, spot->file)), spot->line);
	if (spot->callee)
		g_string_append_printf(line, ", mostly in %s", spot->callee->name);
	text_write_fact(report->style, report->out, label, "%s", line->str);
}

static const char *label_of(const struct analysis *analysis, const struct event *event)
{
	return event_is(analysis, event, EVENT_WALL)	   ? "Wall:"
	       : event_is(analysis, event, EVENT_WAKERS)   ? "Wakers:"
	       : event_is(analysis, event, EVENT_RUNNABLE) ? "Runnable:"
	       : event_is_waiting(analysis, event)	   ? "Waiting:"
							   : "Hottest:";
}

static void write_event(const struct text_report *report, const struct event *event,
			const struct findings *findings)
{
	const char *label = label_of(report->analysis, event);
	for (unsigned i = 0; i < findings->nr_spots; i++)
		write_spot(report, event, findings->total, i ? "" : label, &findings->spots[i]);
	const GPtrArray *path = findings->path;
	if (path->len < 2)
		return;
	g_autoptr(GString) line = g_string_new(path->len > MOST_STEPS ? "…" : "");
	for (guint i = path->len - MIN(path->len, MOST_STEPS); i < path->len; i++)
		g_string_append_printf(line, "%s%s", line->len ? " > " : "",
				       ((const struct routine *)path->pdata[i])->name);
	text_write_fact(report->style, report->out, "Path:", "%.1f%% %s",
			percent_of(findings->path_weight, findings->total), line->str);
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

static void write_advice(const struct text_report *report, const struct event *event,
			 const struct findings *findings)
{
	const struct hot_spot *spot = findings->spots;
	// A wait ends in the kernel, which no debuginfo of the target names.
	if (!event_is_waiting(report->analysis, event) &&
	    percent_of(event->flaws.unnamed, event->total.weight) >= NOTABLE_PERCENT)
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

static void append_selection(GString *command, const struct analysis_options *options,
			     bool with_events)
{
	for (int filter = 0; filter < NR_FILTERS; filter++) {
		const GPtrArray *values = options->selection.filters[filter];
		g_autofree char *flag = g_strdup_printf("--%s=", filter_names[filter]);
		for (guint i = 0;
		     values && (with_events || filter != FILTER_EVENT) && i < values->len; i++)
			append_word(command, flag, values->pdata[i]);
	}
}

static void write_next_for_links(const struct text_report *report, char *const *inputs)
{
	g_autoptr(GString) command = g_string_new("opar report --waits");
	for (char **glob = report->analysis->options->own_globs; glob && *glob; glob++)
		append_word(command, "--own=", *glob);
	append_selection(command, report->analysis->options, false);
	for (char *const *input = inputs; *input; input++)
		append_word(command, "", *input);
	text_write_fact((struct text_style){ 0 }, report->out, "Next:", "%s", command->str);
}

// The command is not wrapped, so that it can be copied.
static void write_next(const struct text_report *report, const struct event *event,
		       const struct findings *findings, char *const *inputs)
{
	const struct analysis *analysis = report->analysis;
	const struct analysis_options *options = analysis->options;
	const struct hot_spot *spot = findings->spots;
	bool annotates = spot->line && !inputs[1];
	bool has_stacks = event->shape == SHAPE_STACKS;
	if (!annotates && event->shape == SHAPE_FLAT)
		return;
	g_autoptr(GString) command = g_string_new(annotates ? "opar annotate" : "opar report");
	for (char **glob = options->own_globs; glob && *glob; glob++)
		append_word(command, "--own=", *glob);
	if (annotates && has_stacks && findings->has_own_code && !options->own_globs)
		g_string_append(command, " --own");
	if (annotates && !has_source(analysis->profile, spot->file))
		g_string_append(command, " --source-dir .");
	if (event != analysis->events)
		append_word(command, "--event=", event->name);
	append_selection(command, options, event == analysis->events);
	for (char *const *input = inputs; *input; input++)
		append_word(command, annotates && !strpbrk(*input, "./-") ? "./" : "", *input);
	append_word(command, annotates ? "" : "--callers ", spot->routine->name);
	text_write_fact((struct text_style){ 0 }, report->out, "Next:", "%s", command->str);
}

/** Returns the first event that is time blocked, or NULL. */
static const struct event *find_blocked(const struct analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		if (g_str_equal(label_of(analysis, &analysis->events[i]), "Waiting:"))
			return &analysis->events[i];
	return NULL;
}

/** The waits of threads that only wait for work would hide all others. */
static void gather_waits(const struct analysis *analysis, const struct event *blocked,
			 const struct thread_times *times, struct findings *findings)
{
	if (times && times->nr_idle < times->threads->len)
		findings_gather_part(analysis, blocked - analysis->events, times->working_waits,
				     findings);
	else
		findings_gather(analysis, blocked - analysis->events, findings);
}

static bool outweighs(const struct analysis *analysis, const struct findings *waits,
		      const struct findings *first, const struct thread_times *times)
{
	if (!first->nr_spots)
		return true;
	if (times)
		return times->working.times[TIME_BLOCKED] > times->working.times[TIME_RUNNING];
	return g_str_equal(analysis->events->unit, "nanoseconds") && waits->total > first->total;
}

static void advise_on_threads(const struct text_report *report, const struct thread_times *times,
			      const struct wait_links *links)
{
	const struct thread_time *all = &times->working;
	if (all->times[TIME_RUNNABLE] > all->times[TIME_RUNNING] &&
	    percent_of(all->times[TIME_RUNNABLE], thread_time_wall(all)) >= WAIT_PERCENT)
		advise(report, "threads waited for a CPU for longer than they ran; other work, or "
			       "too many threads, crowd these CPUs");
	if (links && !links->has_wakers &&
	    percent_of(all->on_locks, thread_time_wall(all)) >= WAIT_PERCENT)
		advise(report,
		       "threads waited for locks; record with --wakers to see who held them");
}

void text_write_findings(const struct text_report *report, char *const *inputs)
{
	const struct analysis *analysis = report->analysis;
	g_autoptr(ThreadTimes) times = thread_times_build(analysis);
	g_auto(Findings) first, waits = { 0 };
	findings_gather(analysis, 0, &first);
	write_event(report, analysis->events, &first);

	const struct event *blocked = find_blocked(analysis);
	if (blocked && blocked != analysis->events)
		gather_waits(analysis, blocked, times, &waits);
	bool has_waits = waits.nr_spots && waits.total >= analysis->duration / 100;
	if (has_waits)
		write_event(report, blocked, &waits);
	g_autoptr(WaitLinks) links = blocked || event_is_waiting(analysis, analysis->events)
					     ? wait_links_build(analysis, times, true)
					     : NULL;
	bool has_links = links && text_write_link_findings(report, links);
	if (times)
		text_write_thread_findings(report, times);

	bool waits_lead = has_waits && outweighs(analysis, &waits, &first, times);
	const struct event *event = waits_lead ? blocked : analysis->events;
	const struct findings *leading = waits_lead ? &waits : &first;
	if (leading->nr_spots && !leading->has_own_code && !first.has_own_code)
		advise(report, "no code here looks like your own; --own=GLOB says which is");
	if (leading->nr_spots)
		write_advice(report, event, leading);
	if (times)
		advise_on_threads(report, times, links);
	if (has_links && event_is_waiting(analysis, event))
		write_next_for_links(report, inputs);
	else if (leading->nr_spots)
		write_next(report, event, leading, inputs);
	if (leading->nr_spots || has_links || times)
		fputc('\n', report->out);
}
