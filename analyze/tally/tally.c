#include "analyze/tally/tally.h"

#include <string.h>

#include "base/row_map.h"

#define BATCH_SIZE 64

// By frame: the first stack that ends in it.
static uint32_t *find_leaf_stacks(const struct profile *profile)
{
	uint32_t *stacks = g_new0(uint32_t, profile_len(profile, TABLE_FRAME));
	for (uint32_t id = profile_len(profile, TABLE_STACK) - 1; id; id--)
		stacks[profile_stack(profile, id)->frame] = id;
	return stacks;
}

// By thread: the first that has its name, anywhere or else in its process.
static uint32_t *find_first_of_names(const struct profile *profile, bool anywhere)
{
	uint32_t *threads = g_new0(uint32_t, profile_len(profile, TABLE_THREAD));
	g_auto(RowMap) firsts;
	row_map_init(&firsts, 2 * sizeof(uint32_t), sizeof(uint32_t));
	profile_for_each(profile, TABLE_THREAD, id) {
		const struct thread *thread = profile_thread(profile, id);
		uint32_t command = thread->name ?: profile_process(profile, thread->process)->name;
		uint32_t key[] = { anywhere ? 0 : thread->process,
				   anywhere ? command : thread->name };
		uint32_t *first = row_map_get(&firsts, key);
		*first = *first ?: id;
		// Those without a name are one with the samples that have no thread.
		threads[id] = anywhere && !command ? 0 : *first;
	}
	return threads;
}

struct tallier {
	const struct analysis *analysis;
	struct cell_options options;
	const uint32_t *leaf_stacks;
	struct row_map rows; // the costs of whole cells, or of just their keys
	bool has_cells;
	uint32_t *sole_rows; // by stack, until one turns up in a second context; else NULL
	int64_t nr_crossings;

	struct tally_cell batch[BATCH_SIZE];
	struct cost batch_costs[BATCH_SIZE];
	unsigned batch_len;
};

static inline uint32_t stack_of(const struct tallier *tallier, uint32_t stack)
{
	if (tallier->options.split & TALLY_NO_STACK)
		return 0;
	if (!tallier->leaf_stacks)
		return stack;
	return tallier->leaf_stacks[profile_stack(tallier->analysis->profile, stack)->frame];
}

// A row is found by its stack, without hashing, for as long as that alone tells the rows apart.
static inline struct cost *find_costs(struct tallier *tallier, const struct tally_cell *cell)
{
	struct row_map *rows = &tallier->rows;
	if (tallier->sole_rows) {
		uint32_t *row = &tallier->sole_rows[cell->key.stack];
		*row = *row ?: row_map_append(rows, &cell->key);
		if (memcmp(table_row(&rows->keys, *row), &cell->key, sizeof(cell->key)) == 0)
			return row_map_at(rows, *row);
		g_clear_pointer(&tallier->sole_rows, g_free);
	}
	return row_map_get(rows, cell);
}

// Step by step over many hits, so that their waits for memory overlap.
static void flush_batch(struct tallier *tallier)
{
	const struct analysis *analysis = tallier->analysis;
	struct paths *paths = tallier->options.paths;
	struct tally_cell *cells = tallier->batch;
	unsigned len = tallier->batch_len;
	for (unsigned i = 0; tallier->options.split & TALLY_LINE && i < len; i++) {
		const struct site *leaf =
			&analysis->sites[analysis_leaf_site(analysis, cells[i].key.stack)];
		cells[i].file = leaf->file;
		cells[i].line = leaf->line;
	}
	for (unsigned i = 0; i < len; i++)
		cells[i].key.stack = paths ? paths_add(paths, cells[i].key.stack)
					   : stack_of(tallier, cells[i].key.stack);
	for (unsigned i = 0; i < len; i++)
		cost_add(find_costs(tallier, &cells[i]) + (tallier->has_cells ? 0 : cells[i].event),
			 tallier->batch_costs[i]);
	tallier->batch_len = 0;
}

static inline void add_cost(struct tallier *tallier, const struct tally_cell *cell,
			    struct cost cost)
{
	tallier->batch[tallier->batch_len] = *cell;
	tallier->batch_costs[tallier->batch_len++] = cost;
	if (tallier->batch_len == BATCH_SIZE)
		flush_batch(tallier);
}

/** Negative if the hit has no place on the buckets' clock. */
static int64_t time_of(const struct tallier *tallier, const struct hit *hit)
{
	if (!hit->has_time || !tallier->options.bucket_size)
		return -1;
	if (!(tallier->options.split & TALLY_DATED))
		return CLAMP(hit->time, -LONGEST_TIME, LONGEST_TIME) - tallier->options.start;
	int64_t date = (uint64_t)tallier->analysis->origin + hit->time;
	bool is_dated = profile_source(tallier->analysis->profile, hit->source)->start_time;
	return is_dated && date <= INT64_MAX - MAX(hit->duration, 0) ? date : -1;
}

static bool is_within_limits(const struct tallier *tallier)
{
	return tallier->rows.keys.len - 1 <= (tallier->options.most_rows ?: INT64_MAX) &&
	       tallier->nr_crossings <= (tallier->options.most_crossings ?: INT64_MAX);
}

/** Returns the start of the bucket that has @time, and sets how much of it is @left. */
static inline int64_t find_bucket(const struct cell_options *options, int64_t time, int64_t *left)
{
	int64_t size = options->bucket_size, index = time / size;
	const struct bucket_run *run = options->runs ? &options->runs[index] : NULL;
	*left = run ? run->end * size - time : size - time % size;
	return (run ? run->first : index) * size;
}

static void spread_hit(struct tallier *tallier, struct tally_cell cell, const struct hit *hit,
		       int64_t time)
{
	int64_t duration = MIN(hit->duration, LONGEST_TIME), left;
	cell.bucket = find_bucket(&tallier->options, time, &left);
	if (duration <= left) {
		add_cost(tallier, &cell, hit->cost);
		return;
	}
	tallier->nr_crossings += (duration - left - 1) / tallier->options.bucket_size + 1;
	bool is_uncounted =
		profile_series(tallier->analysis->profile, hit->series)->flags & SERIES_UNCOUNTED;
	for (int64_t from = 0, to = left; is_within_limits(tallier);) {
		int64_t weight = amount_between(hit->cost.weight, duration, from, to);
		int64_t samples = is_uncounted ? weight : from ? 0 : hit->cost.samples;
		if (samples || weight)
			add_cost(tallier, &cell, (struct cost){ samples, weight });
		if (to == duration)
			return;
		from = to;
		cell.bucket = find_bucket(&tallier->options, time + from, &left);
		to += MIN(left, duration - to);
	}
}

static void add_hits(struct tallier *tallier)
{
	const struct cell_options *options = &tallier->options;
	unsigned split = options->split;
	g_autofree uint32_t *firsts =
		split & (TALLY_COMMAND | TALLY_THREAD_NAME)
			? find_first_of_names(tallier->analysis->profile, split & TALLY_COMMAND)
			: NULL;
	const uint32_t *threads = firsts ?: options->threads;
	if (!tallier->has_cells)
		tallier->sole_rows =
			g_new0(uint32_t, profile_len(tallier->analysis->profile, TABLE_STACK));
	struct hit_reader reader;
	(split & TALLY_CHANGES ? hit_reader_init_changes : hit_reader_init)(&reader,
									    tallier->analysis);
	while (is_within_limits(tallier) && hit_reader_next(&reader)) {
		const struct hit *hit = &reader.hit;
		int event = options->events ? options->events[hit->event] : (int)hit->event;
		if (event < 0)
			continue;
		struct tally_key key = {
			.stack = split & TALLY_WHOLE_STACKS
					 ? analysis_shown_stack(tallier->analysis,
								reader.samples.sample.stack)
					 : hit->stack,
			.thread = threads		 ? threads[hit->thread]
				  : split & TALLY_THREAD ? hit->thread
							 : 0,
			.source = split & TALLY_SERIES	 ? hit->series
				  : split & TALLY_SOURCE ? hit->source
							 : 0,
			.labels = split & TALLY_LABELS ? hit->labels : 0,
			.cpu = split & TALLY_CPU ? hit->cpu : NUMBER_UNKNOWN,
		};
		struct tally_cell cell = { key, event, BUCKET_UNTIMED };
		int64_t time = time_of(tallier, hit);
		if (time < 0)
			add_cost(tallier, &cell, hit->cost);
		else
			spread_hit(tallier, cell, hit, time);
	}
	flush_batch(tallier);
	g_free(tallier->sole_rows);
}

// Without a context, the analysis has the sums already.
static void add_stacks(struct tallier *tallier)
{
	const struct analysis *analysis = tallier->analysis;
	for (uint32_t stack = 0; stack < profile_len(analysis->profile, TABLE_STACK); stack++) {
		const struct cost *costs = analysis_stack_costs(analysis, stack);
		if (costs_are_zero(analysis, costs))
			continue;
		struct tally_key key = { stack_of(tallier, stack), .cpu = NUMBER_UNKNOWN };
		struct row_map *rows = &tallier->rows;
		uint32_t row = tallier->options.split ? row_map_add(rows, &key)
						      : row_map_append(rows, &key);
		costs_add(analysis, row_map_at(rows, row), costs);
	}
}

struct tally *tally_build_cells(const struct analysis *analysis, const struct cell_options *options)
{
	g_autofree uint32_t *leaf_stacks =
		options->split & TALLY_LEAF_ONLY ? find_leaf_stacks(analysis->profile) : NULL;
	struct tallier tallier = { analysis, *options, leaf_stacks };
	tallier.has_cells = options->paths || options->bucket_size;
	uint32_t nr_events = tallier.has_cells ? 1 : analysis->nr_events;
	row_map_init(&tallier.rows,
		     tallier.has_cells ? sizeof(struct tally_cell) : sizeof(struct tally_key),
		     nr_events * sizeof(struct cost));
	if (tallier.has_cells || options->threads ||
	    options->split & ~(TALLY_LEAF_ONLY | TALLY_NO_STACK))
		add_hits(&tallier);
	else
		add_stacks(&tallier);

	bool is_whole = is_within_limits(&tallier);
	g_autoptr(Tally) tally = g_new(struct tally, 1);
	*tally = (struct tally){ tallier.rows.keys.len - 1, nr_events,
				 .keys = table_row(&tallier.rows.keys, 1),
				 .costs = row_map_at(&tallier.rows, 1) };
	// Nothing more is looked up, so the table's slots can go.
	tally->key_memory = g_steal_pointer(&tallier.rows.keys.rows);
	tally->cost_memory = g_array_steal(tallier.rows.values, NULL);
	row_map_clear(&tallier.rows);
	return is_whole ? g_steal_pointer(&tally) : NULL;
}

struct tally *tally_build(const struct analysis *analysis, unsigned split)
{
	return tally_build_cells(analysis, &(struct cell_options){ split });
}

void tally_free(struct tally *tally)
{
	g_free(tally->key_memory);
	g_free(tally->cost_memory);
	g_free(tally);
}
