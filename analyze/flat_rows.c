#include "analyze/flat_rows.h"

#define BATCH_SIZE 64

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
	return hit->has_time && is_dated && time >= 0 ? time - time % size : BUCKET_UNTIMED;
}

// Step by step over many hits, so that their waits for memory overlap.
static void add_batch(struct flat_rows *rows, const struct analysis *analysis,
		      struct flat_row *batch, const uint32_t *stacks, const struct cost *costs,
		      unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		const struct site *leaf = &analysis->sites[analysis_leaf_site(analysis, stacks[i])];
		batch[i].file = leaf->file;
		batch[i].line = leaf->line;
	}
	for (unsigned i = 0; i < count; i++)
		batch[i].path = paths_add(&rows->paths, stacks[i]);
	for (unsigned i = 0; i < count; i++) {
		uint32_t id = table_intern(&rows->rows, &batch[i]);
		if (id == rows->costs->len)
			g_array_append_val(rows->costs, costs[i]);
		else
			cost_add(&g_array_index(rows->costs, struct cost, id), costs[i]);
	}
}

void flat_rows_init(struct flat_rows *rows, const struct analysis *analysis, int64_t bucket_size)
{
	paths_init(&rows->paths, analysis, STEP_ROUTINE);
	table_init(&rows->rows, sizeof(struct flat_row));
	rows->costs = g_array_set_size(g_array_new(false, true, sizeof(struct cost)), 1);
	g_autofree uint32_t *namesakes = find_namesakes(analysis->profile);
	struct hit_reader reader;
	hit_reader_init(&reader, analysis);
	for (unsigned count = BATCH_SIZE; count == BATCH_SIZE;) {
		struct flat_row batch[BATCH_SIZE];
		uint32_t stacks[BATCH_SIZE];
		struct cost costs[BATCH_SIZE];
		for (count = 0; count < BATCH_SIZE && hit_reader_next(&reader); count++) {
			const struct hit *hit = &reader.hit;
			batch[count] = (struct flat_row){
				.bucket = wall_clock_bucket(analysis, hit, bucket_size),
				.event = hit->event,
				.source = hit->source,
				.labels = hit->labels,
				.thread = namesakes[hit->thread],
			};
			stacks[count] = hit->stack;
			costs[count] = hit->cost;
		}
		add_batch(rows, analysis, batch, stacks, costs, count);
	}
}

void flat_rows_clear(struct flat_rows *rows)
{
	paths_clear(&rows->paths);
	table_clear(&rows->rows);
	g_array_unref(rows->costs);
}
