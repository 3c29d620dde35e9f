#include "analyze/tally.h"

static int64_t bucket_of(const struct analysis *analysis, const struct hit *hit, int64_t size)
{
	if (!hit->has_time)
		return TALLY_UNTIMED;
	int64_t into_bucket = (int64_t)((uint64_t)analysis->start_time + hit->time) % size;
	return (uint64_t)hit->time - (into_bucket < 0 ? into_bucket + size : into_bucket);
}

// By frame: the first stack that ends in it.
static uint32_t *find_leaf_stacks(const struct profile *profile)
{
	uint32_t *stacks = g_new0(uint32_t, profile_len(profile, TABLE_FRAME));
	for (uint32_t id = profile_len(profile, TABLE_STACK) - 1; id; id--)
		stacks[profile_stack(profile, id)->frame] = id;
	return stacks;
}

// By thread: the first that has its command's name.
static uint32_t *find_namesakes(const struct analysis *analysis)
{
	uint32_t *threads = g_new0(uint32_t, profile_len(analysis->profile, TABLE_THREAD));
	g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
	profile_for_each(analysis->profile, TABLE_THREAD, id) {
		void *name = (void *)analysis_command(analysis, id);
		threads[id] = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, name)) ?: id;
		g_hash_table_insert(firsts, name, GUINT_TO_POINTER(threads[id]));
	}
	return threads;
}

struct tally *tally_build(const struct analysis *analysis, unsigned split, int64_t bucket_size)
{
	const struct profile *profile = analysis->profile;
	g_autofree uint32_t *leaf_stacks =
		split & TALLY_LEAF_ONLY ? find_leaf_stacks(profile) : NULL;
	g_autofree uint32_t *namesakes = split & TALLY_COMMAND ? find_namesakes(analysis) : NULL;
	// Where the stack is the whole key, an array does the work of hashing.
	g_autofree uint32_t *stack_rows = g_new0(uint32_t, profile_len(profile, TABLE_STACK));
	bool is_by_stack_alone = !(split & ~(TALLY_LEAF_ONLY | TALLY_NO_STACK)) && !bucket_size;
	g_auto(Table) keys;
	table_init(&keys, sizeof(struct tally_key));
	GArray *costs = g_array_new(false, true, analysis->nr_events * sizeof(struct cost));

	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		const struct hit *hit = &reader.hit;
		struct tally_key key = {
			.bucket = bucket_size ? bucket_of(analysis, hit, bucket_size) : 0,
			.stack = split & TALLY_NO_STACK ? 0 : hit->stack,
			.thread = split & TALLY_THREAD ? hit->thread : 0,
			.source = split & TALLY_SOURCE ? hit->source : 0,
			.labels = split & TALLY_LABELS ? hit->labels : 0,
			.cpu = split & TALLY_CPU ? hit->cpu : NUMBER_UNKNOWN,
		};
		if (namesakes)
			key.thread = namesakes[hit->thread];
		if (leaf_stacks)
			key.stack = leaf_stacks[profile_stack(profile, key.stack)->frame];
		uint32_t *row = &stack_rows[key.stack];
		if (is_by_stack_alone && !*row)
			*row = table_append(&keys, &key);
		else if (!is_by_stack_alone)
			*row = table_intern(&keys, &key);
		if (*row > costs->len)
			g_array_set_size(costs, *row);
		cost_add((struct cost *)costs->data + (size_t)(*row - 1) * analysis->nr_events +
				 hit->event,
			 hit->cost);
	}

	struct tally *tally = g_new(struct tally, 1);
	tally->nr_rows = costs->len;
	tally->nr_events = analysis->nr_events;
	tally->keys = (struct tally_key *)g_steal_pointer(&keys.rows) + 1;
	tally->costs = (struct cost *)g_array_free(costs, false);
	return tally;
}

void tally_free(struct tally *tally)
{
	g_free(tally->keys - 1); // the table's row 0
	g_free(tally->costs);
	g_free(tally);
}
