// Counts by class. They are sparse, because most threads never run most symbols.
#include <math.h>

#include "analyze/views/apps/report.h"
#include "base/sorted.h"

/** The index of the first entry whose class is not below @class. */
static unsigned position(const GArray *counts, uint32_t class)
{
	return sorted_find_by((const struct app_count *)counts->data, counts->len, class, class);
}

static struct app_count *entry_at(const GArray *counts, unsigned at, uint32_t class)
{
	struct app_count *entries = (struct app_count *)counts->data;
	return at < counts->len && entries[at].class == class ? &entries[at] : NULL;
}

int64_t app_counts_get(const GArray *counts, uint32_t class)
{
	const struct app_count *entry =
		counts ? entry_at(counts, position(counts, class), class) : NULL;
	return entry ? entry->samples : 0;
}

int64_t app_shown_count(const struct app_report *report, uint32_t class, int64_t amount)
{
	if (!amount || !report->options.in_samples)
		return amount;
	uint32_t event = app_report_setup(report, app_report_class(report, class)->setup)->event;
	struct cost all = report->analysis->events[event].total;
	if (!app_counts_weight(&report->options, event) || all.samples <= 0 || all.weight <= 0)
		return amount;
	double samples = (double)amount / (double)all.weight * (double)all.samples;
	return llround(CLAMP(samples, -0x1p62, 0x1p62));
}

void app_counts_add(GArray **counts, uint32_t class, int64_t samples)
{
	if (!*counts)
		*counts = g_array_new(false, false, sizeof(struct app_count));
	unsigned at = position(*counts, class);
	struct app_count *entry = entry_at(*counts, at, class);
	if (entry)
		entry->samples = (uint64_t)entry->samples + samples;
	else if (samples)
		g_array_insert_vals(*counts, at, &(struct app_count){ class, samples }, 1);
}

void app_counts_add_all(GArray **counts, const GArray *more)
{
	for (unsigned i = 0; more && i < more->len; i++) {
		const struct app_count *count = &g_array_index(more, struct app_count, i);
		app_counts_add(counts, count->class, count->samples);
	}
}

bool app_counts_reach(const GArray *counts, const GArray *whole, double threshold)
{
	for (unsigned i = 0; counts && i < counts->len; i++) {
		const struct app_count *count = &g_array_index(counts, struct app_count, i);
		if (100.0 * count->samples >= threshold * app_counts_get(whole, count->class))
			return true;
	}
	return threshold <= 0;
}

double app_counts_percent(const GArray *counts, const GArray *whole, uint32_t class)
{
	int64_t all = app_counts_get(whole, class);
	return all ? 100 * ((double)app_counts_get(counts, class) / all) : 0;
}

int app_counts_compare(const GArray *a, const GArray *b)
{
	int64_t left = app_counts_get(a, 0), right = app_counts_get(b, 0);
	return COMPARE(right, left);
}

uint32_t app_details_next(const GArray *details, unsigned *next, GArray **counts)
{
	const struct app_detail *all = (const struct app_detail *)details->data;
	uint32_t frame = all[*next].frame;
	for (; *next < details->len && all[*next].frame == frame; ++*next)
		app_counts_add(counts, all[*next].class, all[*next].samples);
	return frame;
}
