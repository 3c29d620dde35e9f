// The counters as Prometheus sees them, turn after turn, under a load that keeps changing.
#include "base/hash.h"
#include "base/quantity.h"
#include "formats/out/tables/accounts_text.h"

#define NR_FUNCTIONS 10
#define TURN (15 * SECOND)

/** Adds a sample of one @function, in a @unit unless that is 0. */
static void add_sample(struct profile *profile, unsigned unit, unsigned function, int64_t weight)
{
	g_autofree char *name = g_strdup_printf("f%u", function);
	g_autofree char *place = g_strdup_printf("/system.slice/u%u.service", unit);
	struct function row = { profile_add_string(profile, name) };
	struct location location = { profile_add_function(profile, &row) };
	struct frame frame = { .kind = FRAME_NAMED,
			       .location = profile_add_location(profile, &location) };
	struct sample sample = {
		.series = 1,
		.stack = profile_push_frame(profile, 0, profile_add_frame(profile, &frame)),
		.labels = profile_push_label(profile, 0, "futex", name),
		.count = 1,
		.values = &weight,
	};
	struct process process = { .source = 1,
				   .cgroup = profile_add_string(profile, unit ? place : "/") };
	struct thread thread = { .process = profile_add_process(profile, &process), .tid = 1 };
	sample.thread = profile_add_thread(profile, &thread);
	profile_add_sample(profile, &sample);
}

static struct profile *new_piece(unsigned release)
{
	struct profile *profile = profile_new();
	g_autofree char *value = g_strdup_printf("%u", release);
	struct source source = { 1, .labels = profile_push_label(profile, 0, "release", value) };
	struct series series = { .source = profile_add_source(profile, &source),
				 .name = profile_add_string(profile, "cycles"),
				 .shape = SHAPE_STACKS,
				 .nr_values = 1 };
	profile_add_series(profile, &series);
	return profile;
}

static void feed(struct accounts *accounts, const struct profile *profile)
{
	g_autoptr(Analysis) analysis =
		analysis_new(profile, &(struct analysis_options){ 0 }, NULL, NULL);
	accounts_feed(accounts, analysis, &(struct account_feed){ 0 });
}

/** Ends a turn as the command does, and returns the value of each series. */
static GHashTable *scrape(struct accounts **accounts, unsigned turn)
{
	accounts_turn(*accounts, &(struct account_turn){ (turn + 1) * TURN, NR_FUNCTIONS, true });
	json_auto_t *saved = accounts_save(*accounts);
	accounts_free(*accounts);
	*accounts = accounts_restore(saved);
	g_assert_nonnull(*accounts);
	accounts_cool(*accounts, TURN);
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	accounts_write(*accounts, "s", out);
	fclose(out);
	GHashTable *values = g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (!*line || *line == '#')
			continue;
		char *value = strrchr(line, ' ');
		g_assert_null(strstr(line, "futex"));
		g_assert_true(
			g_hash_table_insert(values, g_strndup(line, value - line),
					    GSIZE_TO_POINTER(g_ascii_strtoull(value, NULL, 10))));
	}
	return values;
}

/** Of the series that begin with @start. As for rate(), a first value is no rise. */
static int64_t rise_of(GHashTable *before, GHashTable *after, const char *start, unsigned *nr_new)
{
	int64_t rise = 0;
	GHashTableIter iterator;
	void *name, *value, *earlier;
	for (g_hash_table_iter_init(&iterator, after);
	     g_hash_table_iter_next(&iterator, &name, &value);) {
		if (!g_str_has_prefix(name, start))
			continue;
		if (!g_hash_table_lookup_extended(before, name, NULL, &earlier)) {
			++*nr_new;
			continue;
		}
		g_assert_cmpuint(GPOINTER_TO_SIZE(value), >=, GPOINTER_TO_SIZE(earlier));
		rise += GPOINTER_TO_SIZE(value) - GPOINTER_TO_SIZE(earlier);
	}
	return rise;
}

static void test_parts_add_up(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(Accounts) accounts = accounts_new();
	g_autoptr(GHashTable) before = NULL;
	unsigned nr_new = 0, nr_new_at_rest = 0;
	for (unsigned turn = 0; turn < 400; turn++) {
		// The hot code and units change every 20 turns, and then stay.
		int era = MIN(turn / 20, 9);
		g_autoptr(Profile) piece = new_piece(1);
		int64_t total = 0;
		for (int i = 0; i < 100; i++) {
			bool is_hot = i % 2;
			int64_t weight = g_rand_int_range(random, 1, 100);
			add_sample(piece, is_hot ? 100 + era : g_rand_int_range(random, 0, 80),
				   is_hot ? 1000 + era : g_rand_int_range(random, 0, 500), weight);
			total += weight;
		}
		feed(accounts, piece);
		GHashTable *after = scrape(&accounts, turn);
		g_assert_cmpuint(g_hash_table_size(after), <=,
				 3 * (NR_FUNCTIONS + LIMIT_ACCOUNT_GROUPS + 1) + 2);
		const char *const sums[] = { "opar_events_", "opar_function_self_",
					     "opar_function_own_" };
		for (size_t i = 0; before && i < G_N_ELEMENTS(sums); i++)
			g_assert_cmpint(rise_of(before, after, sums[i],
						turn < 300 ? &nr_new : &nr_new_at_rest),
					==, total);
		g_autofree char *hot =
			g_strdup_printf("opar_function_self_events_total{store="
					"\"s\",event=\"cycles\",release=\"1\","
					"unit=\"u%d.service\",function=\"f%d\",object=\"\"}",
					100 + era, 1000 + era);
		g_assert_true(turn % 20 < 15 || g_hash_table_lookup(after, hot));
		g_clear_pointer(&before, g_hash_table_unref);
		before = after;
	}
	g_assert_cmpuint(nr_new, >, 40);
	// Only the nine units that were once hot still give way, each in three metrics.
	g_assert_cmpuint(nr_new_at_rest, <=, 9 * 3);
}

static void test_too_many_recordings(void)
{
	g_autoptr(Accounts) accounts = accounts_new();
	GHashTable *values[2];
	for (unsigned turn = 0; turn < 2; turn++) {
		for (unsigned release = 0; release < 3 * LIMIT_ACCOUNT_GROUPS; release++) {
			g_autoptr(Profile) piece = new_piece(release);
			add_sample(piece, release % 2, 1, 7);
			feed(accounts, piece);
		}
		values[turn] = scrape(&accounts, turn);
	}
	unsigned nr_new = 0;
	g_assert_cmpint(rise_of(values[0], values[1], "opar_events_", &nr_new), ==,
			3 * LIMIT_ACCOUNT_GROUPS * 7);
	g_assert_cmpuint(nr_new, ==, 0);
	g_assert_cmpuint(g_hash_table_size(values[1]), <=,
			 3 * (NR_FUNCTIONS + 2 * LIMIT_ACCOUNT_GROUPS + 1) +
				 2 * (LIMIT_ACCOUNT_GROUPS + 1));
	g_hash_table_unref(values[0]);
	g_hash_table_unref(values[1]);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/accounts/parts-add-up", test_parts_add_up);
	g_test_add_func("/accounts/too-many-recordings", test_too_many_recordings);
	return g_test_run();
}
