#include "formats/out/text/waits.h"

#include "base/quantity.h"
#include "base/text.h"
#include "formats/out/text/facts.h"

#define MOST_THREAD_LINES 4
#define MOST_LINK_LINES 2
#define MOST_IDLE_NAMES 3
#define NOTABLE_LINK_PERCENT 5

static const char *const kind_names[NR_TIME_KINDS] = { "running", "runnable", "throttled",
						       "blocked" };

static const struct thread_time *thread_at(const struct thread_times *times, guint index)
{
	return &g_array_index(times->threads, struct thread_time, index);
}

static char *name_thread(const struct analysis *analysis, uint32_t thread)
{
	return g_strdup_printf("%s %d", analysis_command(analysis, thread),
			       profile_thread(analysis->profile, thread)->tid);
}

static char *name_site(const struct analysis *analysis, uint32_t index)
{
	const struct site *site = &analysis->sites[index];
	const char *label = analysis->routines[site->routine].label;
	if (!site->line)
		return g_strdup(label);
	return g_strdup_printf("%s at %s:%u", label,
			       text_base_name(analysis_text(analysis, site->file)), site->line);
}

/** Such as "9 threads only waited for work: pool (8), main". */
static void write_idle(const struct text_report *report, const struct thread_times *times)
{
	const char *names[MOST_IDLE_NAMES + 1] = { 0 }; // the last stands for all others
	unsigned counts[MOST_IDLE_NAMES + 1] = { 0 };
	for (guint i = times->threads->len - times->nr_idle; i < times->threads->len; i++) {
		const char *name = analysis_command(report->analysis, thread_at(times, i)->thread);
		unsigned at = 0;
		while (at < MOST_IDLE_NAMES && names[at] && !g_str_equal(names[at], name))
			at++;
		names[at] = at < MOST_IDLE_NAMES ? name : "…";
		counts[at]++;
	}
	g_autoptr(GString) list = g_string_new(NULL);
	for (unsigned i = 0; i <= MOST_IDLE_NAMES && names[i]; i++) {
		g_string_append_printf(list, "%s%s", i ? ", " : "", names[i]);
		if (counts[i] > 1 && i < MOST_IDLE_NAMES)
			g_string_append_printf(list, " (%u)", counts[i]);
	}
	if (times->nr_idle)
		text_write_fact(report->style, report->out,
				"Idle:", "%u thread%s only waited for work: %s", times->nr_idle,
				times->nr_idle == 1 ? "" : "s", list->str);
}

static void write_quota(const struct text_report *report, const struct thread_times *times)
{
	quantity_text text;
	int64_t throttled = times->working.times[TIME_THROTTLED];
	if (throttled)
		text_write_fact(report->style, report->out, "Quota:",
				"threads were throttled for %s by the CPU quota of cgroup %s",
				quantity_duration(text, throttled), times->quota ?: "unknown");
}

static void write_split(const struct text_report *report, const char *label, const char *name,
			const struct thread_time *time)
{
	quantity_text text;
	int64_t wall = thread_time_wall(time);
	g_autoptr(GString) line = g_string_new(NULL);
	g_string_printf(line, "%s, %s:", name, quantity_duration(text, wall));
	for (int kind = 0; kind < NR_TIME_KINDS; kind++)
		if (kind != TIME_THROTTLED || time->times[kind])
			g_string_append_printf(line, "%s %.0f%% %s", kind ? "," : "",
					       percent_of(time->times[kind], wall),
					       kind_names[kind]);
	if (percent_of(time->on_locks, wall) >= 1)
		g_string_append_printf(line, " (%.0f%% on locks)",
				       percent_of(time->on_locks, wall));
	text_write_fact(report->style, report->out, label, "%s", line->str);
}

void text_write_thread_findings(const struct text_report *report, const struct thread_times *times)
{
	unsigned nr_working = times->threads->len - times->nr_idle;
	unsigned nr_shown = nr_working > MOST_THREAD_LINES ? MOST_THREAD_LINES - 1 : nr_working;
	for (unsigned i = 0; i < nr_shown; i++) {
		g_autofree char *name = name_thread(report->analysis, thread_at(times, i)->thread);
		write_split(report, i ? "" : "Threads:", name, thread_at(times, i));
	}
	if (nr_shown < nr_working) {
		g_autofree char *name = g_strdup_printf("all %u that had work", nr_working);
		write_split(report, "", name, &times->working);
	}
	write_idle(report, times);
	write_quota(report, times);
}

bool text_write_link_findings(const struct text_report *report, const struct wait_links *links)
{
	const struct wait_link *all = (const struct wait_link *)links->links->data;
	struct cost working = { 0 };
	for (guint i = 0; i < links->links->len && !all[i].is_idle; i++)
		cost_add(&working, all[i].cost);
	unsigned nr_written = 0;
	for (guint i = 0; i < links->links->len && nr_written < MOST_LINK_LINES; i++) {
		if (all[i].is_idle ||
		    percent_of(all[i].cost.weight, working.weight) < NOTABLE_LINK_PERCENT)
			break;
		if (all[i].cause)
			continue;
		quantity_text text;
		g_autofree char *waker = name_site(report->analysis, all[i].waker);
		text_write_fact(report->style, report->out,
				nr_written++ ? "" : "Cause:", "%s kept %s waiting for %s%s%s",
				waker,
				analysis_site_routine(report->analysis, all[i].waiter)->label,
				quantity_duration(text, all[i].cost.weight),
				*all[i].lock ? " on " : "", all[i].lock);
	}
	return nr_written;
}

static void write_left_out(const struct text_report *report, unsigned count, const char *what)
{
	if (count)
		fprintf(report->out, "and %u more %s\n", count, what);
}

static void write_threads(const struct text_report *report, const struct thread_times *times,
			  uint32_t limit)
{
	static const char *const titles[] = { "Wall",	   "Running", "Runnable",
					      "Throttled", "Blocked", "On locks" };
	unsigned nr_working = times->threads->len - times->nr_idle;
	unsigned nr_shown = MIN(nr_working, limit ?: nr_working);
	g_autoptr(TextTable) table = text_table_new();
	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		text_table_add_column(table, COLUMN_NUMBER, NULL, titles[i]);
	text_table_add_column(table, COLUMN_NAME, NULL, "Thread");
	for (unsigned i = 0; i < nr_shown; i++) {
		const struct thread_time *time = thread_at(times, i);
		quantity_text text;
		int64_t wall = thread_time_wall(time);
		text_table_add_text(table, quantity_duration(text, wall));
		for (int kind = 0; kind < NR_TIME_KINDS; kind++)
			text_table_add_cell(table, "%.1f%%", percent_of(time->times[kind], wall));
		text_table_add_cell(table, "%.1f%%", percent_of(time->on_locks, wall));
		g_autofree char *name = name_thread(report->analysis, time->thread);
		text_table_add_text(table, name);
	}
	if (nr_shown)
		text_table_write(table, report->style, report->out);
	write_left_out(report, nr_working - nr_shown, "threads");
	write_idle(report, times);
	write_quota(report, times);
	fputc('\n', report->out);
}

static void write_links(const struct text_report *report, const struct wait_links *links,
			bool of_idle, double threshold, uint32_t limit)
{
	g_autoptr(TextTable) table = text_table_new();
	text_table_add_column(table, COLUMN_NUMBER, NULL, of_idle ? "Idle" : "Blocked");
	text_table_add_column(table, COLUMN_NUMBER, NULL, "Share");
	text_table_add_column(table, COLUMN_NAME, NULL, "Waiting in");
	text_table_add_column(table, COLUMN_NAME, NULL, "Futex");
	if (links->has_wakers)
		text_table_add_column(table, COLUMN_NAME, NULL, "Ended by");
	unsigned nr_shown = 0, nr_hidden = 0;
	for (guint i = 0; i < links->links->len; i++) {
		const struct wait_link *link = &g_array_index(links->links, struct wait_link, i);
		double share = percent_of(link->cost.weight, links->total);
		if (link->is_idle != of_idle)
			continue;
		if (share < threshold || (limit && nr_shown == limit)) {
			nr_hidden++;
			continue;
		}
		nr_shown++;
		quantity_text text;
		text_table_add_text(table, quantity_duration(text, link->cost.weight));
		text_table_add_cell(table, "%.1f%%", share);
		g_autofree char *waiter = name_site(report->analysis, link->waiter);
		g_autofree char *waker =
			link->cause ? NULL : name_site(report->analysis, link->waker);
		text_table_add_text(table, waiter);
		text_table_add_text(table, link->lock);
		if (links->has_wakers)
			text_table_add_text(table, link->cause ?: waker);
	}
	if (!nr_shown)
		return;
	if (of_idle)
		fputc('\n', report->out);
	text_table_write(table, report->style, report->out);
	write_left_out(report, nr_hidden, "rows");
}

void text_write_waits(const struct text_report *report, const struct thread_times *times,
		      const struct wait_links *links, double threshold, uint32_t limit)
{
	if (times)
		write_threads(report, times, limit);
	write_links(report, links, false, threshold, limit);
	write_links(report, links, true, threshold, limit);
	if (!links->has_wakers)
		text_write_wrapped("To see what ended each wait, record with --wakers.",
				   report->style, report->out);
}
