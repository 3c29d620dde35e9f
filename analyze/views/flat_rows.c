#include "analyze/views/flat_rows.h"

#include "base/error.h"

#define BATCH_SIZE 64
#define MOST_CROSSINGS 20000000 // of a wait into a further bucket

struct batch {
	struct flat_row rows[BATCH_SIZE];
	uint32_t stacks[BATCH_SIZE];
	struct cost costs[BATCH_SIZE];
	unsigned len;
};

// By thread: the first of its process that has its name.
static uint32_t *find_namesakes(const struct profile *profile)
{
	uint32_t *threads = g_new0(uint32_t, profile_len(profile, TABLE_THREAD));
	g_autofree uint32_t *firsts = g_new0(uint32_t, profile_len(profile, TABLE_THREAD));
	g_auto(Table) keys = { 0 };
	table_init(&keys, 2 * sizeof(uint32_t));
	profile_for_each(profile, TABLE_THREAD, id) {
		const struct thread *thread = profile_thread(profile, id);
		uint32_t key = table_intern(&keys, (uint32_t[]){ thread->process, thread->name });
		threads[id] = firsts[key] = firsts[key] ?: id;
	}
	return threads;
}

// Step by step over many hits, so that their waits for memory overlap.
static void flush_batch(struct flat_rows *rows, struct batch *batch)
{
	const struct analysis *analysis = rows->paths.analysis;
	for (unsigned i = 0; i < batch->len; i++) {
		const struct site *leaf =
			&analysis->sites[analysis_leaf_site(analysis, batch->stacks[i])];
		batch->rows[i].file = leaf->file;
		batch->rows[i].line = leaf->line;
	}
	for (unsigned i = 0; i < batch->len; i++)
		batch->rows[i].path = paths_add(&rows->paths, batch->stacks[i]);
	for (unsigned i = 0; i < batch->len; i++) {
		uint32_t id = table_intern(&rows->rows, &batch->rows[i]);
		if (id == rows->costs->len)
			g_array_append_val(rows->costs, batch->costs[i]);
		else
			cost_add(&g_array_index(rows->costs, struct cost, id), batch->costs[i]);
	}
	batch->len = 0;
}

static inline void add_cost(struct flat_rows *rows, struct batch *batch, const struct flat_row *row,
			    uint32_t stack, struct cost cost)
{
	batch->rows[batch->len] = *row;
	batch->stacks[batch->len] = stack;
	batch->costs[batch->len++] = cost;
	if (batch->len == BATCH_SIZE)
		flush_batch(rows, batch);
}

// @row has the first bucket, in which @hit spends @head.
static void spread_hit(struct flat_rows *rows, struct batch *batch, struct flat_row row,
		       const struct hit *hit, int64_t head, int64_t bucket_size)
{
	const struct profile *profile = rows->paths.analysis->profile;
	bool is_uncounted = profile_series(profile, hit->series)->flags & SERIES_UNCOUNTED;
	for (int64_t from = 0, to = head;; row.bucket += bucket_size) {
		int64_t weight = amount_between(hit->cost.weight, hit->duration, from, to);
		int64_t samples = is_uncounted ? weight : from ? 0 : hit->cost.samples;
		if (samples || weight)
			add_cost(rows, batch, &row, hit->stack, (struct cost){ samples, weight });
		if (to == hit->duration)
			return;
		from = to;
		to += MIN(bucket_size, hit->duration - to);
	}
}

/** Negative if the hit has no place on the wall clock. */
static int64_t date_of(const struct analysis *analysis, const struct hit *hit)
{
	int64_t date = (uint64_t)analysis->origin + hit->time;
	bool is_dated = profile_source(analysis->profile, hit->source)->start_time;
	return hit->has_time && is_dated && date <= INT64_MAX - MAX(hit->duration, 0) ? date : -1;
}

bool flat_rows_init(struct flat_rows *rows, const struct analysis *analysis, int64_t bucket_size,
		    GError **error)
{
	paths_init(&rows->paths, analysis, STEP_ROUTINE);
	table_init(&rows->rows, sizeof(struct flat_row));
	rows->costs = g_array_set_size(g_array_new(false, true, sizeof(struct cost)), 1);
	g_autofree uint32_t *namesakes = find_namesakes(analysis->profile);
	struct batch batch = { 0 };
	int64_t crossings_left = MOST_CROSSINGS;
	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		const struct hit *hit = &reader.hit;
		int64_t date = date_of(analysis, hit), into = MAX(date, 0) % bucket_size;
		struct flat_row row = {
			.bucket = date < 0 ? BUCKET_UNTIMED : date - into,
			.event = hit->event,
			.source = hit->source,
			.labels = hit->labels,
			.thread = namesakes[hit->thread],
		};
		if (date < 0 || hit->duration <= bucket_size - into) {
			add_cost(rows, &batch, &row, hit->stack, hit->cost);
			continue;
		}
		crossings_left -= (into + hit->duration - 1) / bucket_size;
		if (crossings_left < 0)
			return fail(
				error, ERROR_LIMIT,
				"waits would be cut into more parts than the limit of %d; give a "
				"longer --bucket, or select less",
				MOST_CROSSINGS);
		spread_hit(rows, &batch, row, hit, bucket_size - into, bucket_size);
	}
	flush_batch(rows, &batch);
	return true;
}

void flat_rows_clear(struct flat_rows *rows)
{
	paths_clear(&rows->paths);
	table_clear(&rows->rows);
	g_array_unref(rows->costs);
}
