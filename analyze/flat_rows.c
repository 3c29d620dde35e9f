#include "analyze/flat_rows.h"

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

static int64_t wall_clock_bucket(const struct analysis *analysis, const struct hit *hit,
				 int64_t size)
{
	int64_t time = (uint64_t)analysis->start_time + hit->time;
	bool is_dated = profile_source(analysis->profile, hit->source)->start_time;
	return hit->has_time && is_dated && time >= 0 ? time - time % size : TALLY_UNTIMED;
}

void flat_rows_init(struct flat_rows *rows, const struct analysis *analysis, int64_t bucket_size)
{
	paths_init(&rows->paths, analysis, false);
	table_init(&rows->rows, sizeof(struct flat_row));
	rows->costs = g_array_new(false, true, sizeof(struct cost));
	g_autofree uint32_t *namesakes = find_namesakes(analysis->profile);
	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		const struct hit *hit = &reader.hit;
		const struct site *leaf =
			&analysis->sites[analysis_leaf_site(analysis, hit->stack)];
		struct flat_row row = {
			.bucket = wall_clock_bucket(analysis, hit, bucket_size),
			.event = hit->event,
			.source = hit->source,
			.labels = hit->labels,
			.thread = namesakes[hit->thread],
			.path = paths_add(&rows->paths, hit->stack),
			.file = leaf->file,
			.line = leaf->line,
		};
		uint32_t id = table_intern(&rows->rows, &row);
		if (id >= rows->costs->len)
			g_array_set_size(rows->costs, id + 1);
		cost_add(&g_array_index(rows->costs, struct cost, id), hit->cost);
	}
}

void flat_rows_clear(struct flat_rows *rows)
{
	paths_clear(&rows->paths);
	table_clear(&rows->rows);
	g_array_unref(rows->costs);
}
