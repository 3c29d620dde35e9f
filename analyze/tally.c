#include "analyze/tally.h"

#define BATCH_SIZE 64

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

struct tallier {
	const struct analysis *analysis;
	unsigned split;
	int64_t bucket_size;
	uint32_t *leaf_stacks, *namesakes;
	struct table keys;
	GArray *costs; // by key id, less one
};

static inline uint32_t stack_of(const struct tallier *tallier, const struct hit *hit)
{
	if (tallier->split & TALLY_NO_STACK)
		return 0;
	if (!tallier->leaf_stacks)
		return hit->stack;
	return tallier->leaf_stacks[profile_stack(tallier->analysis->profile, hit->stack)->frame];
}

static void add_by_key(struct tallier *tallier)
{
	const struct analysis *analysis = tallier->analysis;
	unsigned split = tallier->split;
	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		const struct hit *hit = &reader.hit;
		struct tally_key key = {
			.bucket = tallier->bucket_size
					  ? bucket_of(analysis, hit, tallier->bucket_size)
					  : 0,
			.stack = stack_of(tallier, hit),
			.thread = split & TALLY_THREAD ? hit->thread : 0,
			.source = split & TALLY_SOURCE ? hit->source : 0,
			.labels = split & TALLY_LABELS ? hit->labels : 0,
			.cpu = split & TALLY_CPU ? hit->cpu : NUMBER_UNKNOWN,
		};
		if (tallier->namesakes)
			key.thread = tallier->namesakes[hit->thread];
		size_t row = table_intern(&tallier->keys, &key) - 1;
		if (row == tallier->costs->len)
			g_array_set_size(tallier->costs, row + 1);
		cost_add((struct cost *)tallier->costs->data + row * analysis->nr_events +
				 hit->event,
			 hit->cost);
	}
}

// Where the stack is the whole key, an array does the work of hashing. With millions of stacks each
// addition would wait for memory, so they are put off in batches while their sums are fetched.
static void add_by_stack(struct tallier *tallier)
{
	const struct analysis *analysis = tallier->analysis;
	size_t nr_stacks = profile_len(analysis->profile, TABLE_STACK),
	       nr_events = analysis->nr_events;
	g_autofree struct cost *sums = g_new0(struct cost, nr_stacks * nr_events);
	struct hit_reader reader;
	hit_reader_init(&reader, analysis);
	for (unsigned count = BATCH_SIZE; count == BATCH_SIZE;) {
		struct cost *targets[BATCH_SIZE], costs[BATCH_SIZE];
		for (count = 0; count < BATCH_SIZE && hit_reader_next(&reader); count++) {
			targets[count] = &sums[stack_of(tallier, &reader.hit) * nr_events +
					       reader.hit.event];
			costs[count] = reader.hit.cost;
			__builtin_prefetch(targets[count], true);
		}
		for (unsigned i = 0; i < count; i++)
			cost_add(targets[i], costs[i]);
	}
	for (size_t stack = 0; stack < nr_stacks; stack++) {
		if (memcmp(sums + stack * nr_events, no_costs, nr_events * sizeof(*sums)) == 0)
			continue;
		table_append(&tallier->keys,
			     &(struct tally_key){ .stack = stack, .cpu = NUMBER_UNKNOWN });
		g_array_append_vals(tallier->costs, sums + stack * nr_events, 1);
	}
}

struct tally *tally_build(const struct analysis *analysis, unsigned split, int64_t bucket_size)
{
	g_autofree uint32_t *leaf_stacks =
		split & TALLY_LEAF_ONLY ? find_leaf_stacks(analysis->profile) : NULL;
	g_autofree uint32_t *namesakes = split & TALLY_COMMAND ? find_namesakes(analysis) : NULL;
	struct tallier tallier = { analysis, split, bucket_size, leaf_stacks, namesakes };
	table_init(&tallier.keys, sizeof(struct tally_key));
	tallier.costs = g_array_new(false, true, analysis->nr_events * sizeof(struct cost));
	if (bucket_size || split & ~(TALLY_LEAF_ONLY | TALLY_NO_STACK))
		add_by_key(&tallier);
	else
		add_by_stack(&tallier);

	struct tally *tally = g_new(struct tally, 1);
	tally->nr_rows = tallier.costs->len;
	tally->nr_events = analysis->nr_events;
	tally->keys = (struct tally_key *)g_steal_pointer(&tallier.keys.rows) + 1;
	tally->costs = (struct cost *)g_array_free(tallier.costs, false);
	table_clear(&tallier.keys);
	return tally;
}

void tally_free(struct tally *tally)
{
	g_free(tally->keys - 1); // the table's row 0
	g_free(tally->costs);
	g_free(tally);
}
