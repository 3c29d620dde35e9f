#include "analyze/sums/tally.h"

#include "base/hash.h"

// By frame: the first stack that ends in it.
static uint32_t *find_leaf_stacks(const struct profile *profile)
{
	uint32_t *stacks = g_new0(uint32_t, profile_len(profile, TABLE_FRAME));
	for (uint32_t id = profile_len(profile, TABLE_STACK) - 1; id; id--)
		stacks[profile_stack(profile, id)->frame] = id;
	return stacks;
}

// By thread: the first that has its command's name.
static uint32_t *find_first_of_commands(const struct analysis *analysis)
{
	uint32_t nr_threads = profile_len(analysis->profile, TABLE_THREAD);
	uint32_t *threads = g_new(uint32_t, nr_threads);
	g_autoptr(GHashTable) firsts = g_hash_table_new(hash_string, g_str_equal);
	for (uint32_t id = 0; id < nr_threads; id++) {
		void *name = (void *)analysis_command(analysis, id);
		const uint32_t *first = g_hash_table_lookup(firsts, name);
		threads[id] = first ? *first : id;
		if (!first)
			g_hash_table_insert(firsts, name, &threads[id]);
	}
	return threads;
}

struct tallier {
	const struct analysis *analysis;
	unsigned split;
	uint32_t *leaf_stacks, *first_of_commands;
	struct table keys;
	GArray *costs; // by key id, less one
};

static inline uint32_t stack_of(const struct tallier *tallier, uint32_t stack)
{
	if (tallier->split & TALLY_NO_STACK)
		return 0;
	if (!tallier->leaf_stacks)
		return stack;
	return tallier->leaf_stacks[profile_stack(tallier->analysis->profile, stack)->frame];
}

static inline struct cost *costs_of(struct tallier *tallier, const struct tally_key *key)
{
	size_t row = table_intern(&tallier->keys, key) - 1;
	if (row == tallier->costs->len)
		g_array_set_size(tallier->costs, row + 1);
	return (struct cost *)tallier->costs->data + row * tallier->analysis->nr_events;
}

static void add_hits(struct tallier *tallier)
{
	unsigned split = tallier->split;
	struct hit_reader reader;
	for (hit_reader_init(&reader, tallier->analysis); hit_reader_next(&reader);) {
		const struct hit *hit = &reader.hit;
		struct tally_key key = {
			.stack = stack_of(tallier, hit->stack),
			.thread = split & TALLY_THREAD ? hit->thread : 0,
			.source = split & TALLY_SOURCE ? hit->source : 0,
			.labels = split & TALLY_LABELS ? hit->labels : 0,
			.cpu = split & TALLY_CPU ? hit->cpu : NUMBER_UNKNOWN,
		};
		if (tallier->first_of_commands)
			key.thread = tallier->first_of_commands[hit->thread];
		cost_add(costs_of(tallier, &key) + hit->event, hit->cost);
	}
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
		if (tallier->split) {
			costs_add(analysis, costs_of(tallier, &key), costs);
		} else {
			table_append(&tallier->keys, &key);
			g_array_append_vals(tallier->costs, costs, 1);
		}
	}
}

struct tally *tally_build(const struct analysis *analysis, unsigned split)
{
	g_autofree uint32_t *leaf_stacks =
		split & TALLY_LEAF_ONLY ? find_leaf_stacks(analysis->profile) : NULL;
	g_autofree uint32_t *first_of_commands =
		split & TALLY_COMMAND ? find_first_of_commands(analysis) : NULL;
	struct tallier tallier = { analysis, split, leaf_stacks, first_of_commands };
	table_init(&tallier.keys, sizeof(struct tally_key));
	tallier.costs = g_array_new(false, true, analysis->nr_events * sizeof(struct cost));
	if (split & ~(TALLY_LEAF_ONLY | TALLY_NO_STACK))
		add_hits(&tallier);
	else
		add_stacks(&tallier);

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
