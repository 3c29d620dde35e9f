// Counts by class. They are sparse, because most threads never run most symbols.
#include "analyze/oprofile/report.h"

/** The index of the first entry whose class is not below @class. */
static unsigned position(const GArray *counts, uint32_t class)
{
	unsigned low = 0, high = counts->len;
	while (low < high) {
		unsigned middle = (low + high) / 2;
		if (g_array_index(counts, struct op_count, middle).class < class)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct op_count *entry_at(const GArray *counts, unsigned at, uint32_t class)
{
	struct op_count *entries = (struct op_count *)counts->data;
	return at < counts->len && entries[at].class == class ? &entries[at] : NULL;
}

int64_t op_counts_get(const GArray *counts, uint32_t class)
{
	const struct op_count *entry =
		counts ? entry_at(counts, position(counts, class), class) : NULL;
	return entry ? entry->samples : 0;
}

void op_counts_add(GArray **counts, uint32_t class, int64_t samples)
{
	if (!*counts)
		*counts = g_array_new(false, false, sizeof(struct op_count));
	unsigned at = position(*counts, class);
	struct op_count *entry = entry_at(*counts, at, class);
	if (entry)
		entry->samples = (uint64_t)entry->samples + samples;
	else if (samples)
		g_array_insert_vals(*counts, at, &(struct op_count){ class, samples }, 1);
}

void op_counts_add_all(GArray **counts, const GArray *more)
{
	for (unsigned i = 0; more && i < more->len; i++) {
		const struct op_count *count = &g_array_index(more, struct op_count, i);
		op_counts_add(counts, count->class, count->samples);
	}
}

bool op_counts_reach(const GArray *counts, const GArray *whole, double threshold)
{
	for (unsigned i = 0; counts && i < counts->len; i++) {
		const struct op_count *count = &g_array_index(counts, struct op_count, i);
		if (100.0 * count->samples >= threshold * op_counts_get(whole, count->class))
			return true;
	}
	return threshold <= 0;
}

double op_counts_percent(const GArray *counts, const GArray *whole, uint32_t class)
{
	int64_t all = op_counts_get(whole, class);
	return all ? 100 * ((double)op_counts_get(counts, class) / all) : 0;
}

int op_counts_compare(const GArray *a, const GArray *b)
{
	int64_t left = op_counts_get(a, 0), right = op_counts_get(b, 0);
	return (left < right) - (left > right);
}

uint32_t op_details_next(const GArray *details, unsigned *next, GArray **counts)
{
	const struct op_detail *all = (const struct op_detail *)details->data;
	uint32_t frame = all[*next].frame;
	for (; *next < details->len && all[*next].frame == frame; ++*next)
		op_counts_add(counts, all[*next].class, all[*next].samples);
	return frame;
}
