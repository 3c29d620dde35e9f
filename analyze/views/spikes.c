#include "analyze/views/spikes.h"

#include <math.h>
#include <stdlib.h>

#include "base/sorted.h"

struct standing {
	double height; // above or below its surroundings, as a share of an event
	uint32_t bucket;
};

static int compare_standings(const void *left, const void *right)
{
	const struct standing *a = left, *b = right;
	return COMPARE(b->height, a->height) ?: (int)(a->bucket - b->bucket);
}

static struct standing *rank_buckets(const struct analysis *analysis, const struct time_axis *axis,
				     const struct tally *activity, int64_t reach)
{
	struct standing *all = g_new0(struct standing, axis->count);
	for (uint32_t event = 0; event < analysis->nr_events; event++) {
		g_autofree double *before = g_new0(double, axis->count + 1); // sums, by bucket
		double whole = (double)(analysis->events[event].total.weight ?: 1);
		for (uint32_t row = 0; row < activity->nr_rows; row++)
			if (activity->cells[row].event == event && activity->cells[row].bucket >= 0)
				before[activity->cells[row].bucket / axis->size + 1] +=
					(double)activity->costs[row].weight / whole;
		for (int64_t i = 0; i < axis->count; i++)
			before[i + 1] += before[i];
		for (int64_t i = 0; i < axis->count; i++) {
			int64_t first = MAX(i - reach, 0), end = MIN(i + reach + 1, axis->count);
			double usual = (before[end] - before[first]) / (double)(end - first);
			double height = fabs(before[i + 1] - before[i] - usual);
			all[i] = (struct standing){ MAX(all[i].height, height), i };
		}
	}
	qsort(all, axis->count, sizeof(*all), compare_standings);
	return all;
}

struct bucket_run *spikes_keep_apart(const struct analysis *analysis, const struct time_axis *axis,
				     const struct tally *activity, int64_t length,
				     uint32_t nr_apart)
{
	g_autofree bool *is_edge = g_new0(bool, axis->count + 1);
	g_autofree struct standing *ranked =
		rank_buckets(analysis, axis, activity, 2 * length / axis->size);
	for (uint32_t i = 0; i < MIN(nr_apart, axis->count); i++)
		is_edge[ranked[i].bucket] = is_edge[ranked[i].bucket + 1] = true;
	int64_t end = axis->start + axis->count * axis->size;
	struct time_axis coarse =
		time_axis_make(analysis, analysis->origin > 0, axis->start, end, length);
	for (int64_t i = 1; i < coarse.count; i++)
		is_edge[(coarse.start + i * length - axis->start) / axis->size] = true;
	is_edge[axis->count] = true;

	struct bucket_run *runs = g_new(struct bucket_run, axis->count);
	for (uint32_t first = 0, next = 1; first < axis->count; next++)
		for (struct bucket_run run = { first, next }; is_edge[next] && first < next;)
			runs[first++] = run;
	return runs;
}
