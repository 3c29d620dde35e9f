// Every view of a seeded profile agrees with a plain count of its samples.
#include "analyze/tally/tally.h"
#include "analyze/views/call_graph.h"
#include "analyze/views/call_tree.h"
#include "analyze/views/ranking.h"
#include "base/text.h"
#include "tests/support/random_profile.h"

#define NR_SEEDS 12
#define NR_SAMPLES 400

static const struct analysis_options everything = { .symbolize.no_cache = true };

static void assert_totals(const struct analysis *analysis, const struct cost *sums)
{
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		g_assert_cmpint(sums[i].samples, ==, analysis->events[i].total.samples);
		g_assert_cmpint(sums[i].weight, ==, analysis->events[i].total.weight);
	}
}

// The first event's weight in stacks where @caller (unless NO_ROUTINE) directly calls @routine.
static int64_t weight_through(const struct analysis *analysis, uint32_t caller, uint32_t routine)
{
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(uint32_t));
	int64_t weight = 0;
	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		analysis_stack_sites(analysis, reader.hit.stack, sites);
		bool found = false;
		for (uint32_t i = 0, before = NO_ROUTINE; i < sites->len; i++) {
			uint32_t own = analysis->sites[g_array_index(sites, uint32_t, i)].routine;
			found |= own == routine && (caller == NO_ROUTINE || caller == before);
			before = own;
		}
		weight += found && reader.hit.event == 0 ? reader.hit.cost.weight : 0;
	}
	return weight;
}

static void check_rankings(const struct analysis *analysis)
{
	for (enum key key = 0; key < NR_KEYS; key++) {
		struct ranking_options options = { { key, (key * 4 + 1) % NR_KEYS }, 2 };
		g_autoptr(Ranking) ranking = ranking_build(analysis, &options);
		struct cost sums[LIMIT_EVENTS] = { 0 };
		for (uint32_t i = 0; i < ranking->nr_rows; i++) {
			const struct ranking_row *row = &ranking->rows[i];
			costs_add(analysis, sums, row->self);
			g_assert_true(!i || row[-1].self[0].weight >= row->self[0].weight);
			g_autofree char *label = ranking_label(analysis, row, key);
			g_assert_true(*label && text_is_clean(label));
		}
		assert_totals(analysis, sums);
	}
	g_autoptr(Ranking) functions = ranking_by(analysis, KEY_FUNCTION);
	for (uint32_t i = 0; i < functions->nr_rows; i++)
		g_assert_cmpint(functions->rows[i].total[0].weight, ==,
				weight_through(analysis, NO_ROUTINE,
					       analysis->sites[functions->rows[i].site].routine));
}

static const char *leaf_name(const struct analysis *analysis, const struct hit *hit)
{
	return analysis_site_routine(analysis, analysis_leaf_site(analysis, hit->stack))->name;
}

static void check_trees(const struct analysis *analysis)
{
	for (unsigned bits = 0; bits < 16; bits++) {
		struct call_tree_options options = { bits & 1, bits & 2, bits & 4, bits & 8 };
		g_autoptr(CallTree) tree = call_tree_build(analysis, &options);
		struct cost sums[LIMIT_EVENTS] = { 0 };
		for (size_t i = 1; i < tree->nr_nodes; i++) {
			costs_add(analysis, sums, tree->self + i * tree->nr_events);
			// Depth first: a node's parent is the nearest earlier node of lesser depth.
			size_t parent = i - 1;
			while (tree->nodes[parent].depth >= tree->nodes[i].depth)
				parent--;
			g_assert_cmpuint(parent, ==, tree->nodes[i].parent);
		}
		assert_totals(analysis, sums);
		assert_totals(analysis, tree->total);

		// Each name has, at the sampled end of its paths, the cost that fell in it.
		struct hit_reader reader;
		hit_reader_init(&reader, analysis);
		g_assert_true(hit_reader_next(&reader));
		const char *name = leaf_name(analysis, &reader.hit);
		int64_t samples = 0;
		for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);)
			if (reader.hit.event == 0 &&
			    g_str_equal(leaf_name(analysis, &reader.hit), name))
				samples += reader.hit.cost.samples;
		for (uint32_t i = 1; i < tree->nr_nodes; i++) {
			const struct call_node *node = &tree->nodes[i];
			if (node->routine == NO_ROUTINE ||
			    !g_str_equal(analysis->routines[node->routine].name, name))
				continue;
			if (!options.inverted)
				samples -= call_tree_self(tree, i, 0).samples;
			else if (tree->nodes[node->parent].routine == NO_ROUTINE)
				samples -= call_tree_total(tree, i, 0).samples;
		}
		g_assert_cmpint(samples, ==, 0);
	}
}

static void check_thresholds(const struct analysis *analysis)
{
	for (int inverted = 0; inverted < 2; inverted++) {
		struct call_tree_options options = { inverted, .by_weight = true };
		g_autoptr(CallTree) whole = call_tree_build(analysis, &options);
		options.threshold = 2;
		g_autoptr(CallTree) cut = call_tree_build(analysis, &options);
		size_t kept = 0, size = whole->nr_events * sizeof(struct cost);
		for (size_t i = 0; i < whole->nr_nodes; i++) {
			const struct cost *total = whole->total + i * whole->nr_events;
			if (!costs_reach(analysis, total, options.threshold))
				continue;
			g_assert_cmpuint(kept, <, cut->nr_nodes);
			g_assert_cmpuint(cut->nodes[kept].routine, ==, whole->nodes[i].routine);
			g_assert_cmpuint(cut->nodes[kept].depth, ==, whole->nodes[i].depth);
			g_assert_cmpmem(cut->total + kept * cut->nr_events, size, total, size);
			kept++;
		}
		g_assert_true(kept == cut->nr_nodes && kept > 1 && kept < whole->nr_nodes);
	}
}

static void test_views_agree(void)
{
	for (uint32_t seed = 0; seed < NR_SEEDS; seed++) {
		g_autoptr(Profile) profile = random_profile(seed, NR_SAMPLES);
		struct analysis_options options = everything;
		options.no_inlines = seed % 2;
		g_autoptr(Analysis) analysis = analysis_new(profile, &options, NULL, NULL);
		struct cost sums[3] = { 0 };
		struct sample_reader reader;
		for (sample_reader_init(&reader, &profile->samples); sample_reader_next(&reader);)
			for (uint32_t i = 0; i < reader.nr_values; i++)
				cost_add(&sums[reader.nr_values - 1 + i],
					 (struct cost){ reader.sample.count,
							reader.sample.values[i] });
		g_assert_cmpuint(analysis->nr_events, ==, 3);
		assert_totals(analysis, sums);
		g_assert_cmpint(analysis->quality.samples, ==, sums[0].samples + sums[1].samples);
		g_assert_cmpint(analysis->quality.lost, ==, 6);
		check_rankings(analysis);
		check_trees(analysis);
		check_thresholds(analysis);

		g_autoptr(CallGraph) graph = call_graph_build(analysis, false);
		for (const struct call_edge *edge = graph->edges;
		     edge < graph->edges + graph->nr_edges; edge++)
			g_assert_cmpint(edge->costs[0].weight, ==,
					weight_through(analysis, edge->caller, edge->callee));
	}
}

static int64_t selected_weight(struct profile *profile, enum filter filter, const char *value)
{
	struct analysis_options options = everything;
	g_assert_true(!value || selection_add(&options.selection, filter, value, NULL));
	struct analysis *analysis = analysis_new(profile, &options, NULL, NULL);
	int64_t weight = analysis->events[0].total.weight;
	analysis_free(analysis);
	selection_clear(&options.selection);
	return weight;
}

static void test_opposite_filters_share_out_everything(void)
{
	static const struct {
		enum filter filter;
		const char *value;
	} pairs[][2] = {
		{ { FILTER_CPU, "0,2-3" }, { FILTER_CPU, "1" } },
		{ { FILTER_TIME, "-0.3" }, { FILTER_TIME, "300ms-" } },
		{ { FILTER_LABEL, "release=1" }, { FILTER_LABEL, "release=2*" } },
		{ { FILTER_FOCUS, "^function1" }, { FILTER_IGNORE, "^function1" } },
		{ { FILTER_FUNCTION, "function1*" }, { FILTER_IGNORE, "^function1" } },
	};
	g_autoptr(Profile) profile = random_profile(1, NR_SAMPLES);
	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		int64_t some = selected_weight(profile, pairs[i][0].filter, pairs[i][0].value);
		int64_t rest = selected_weight(profile, pairs[i][1].filter, pairs[i][1].value);
		g_assert_true(some > 0 && rest > 0);
		g_assert_cmpint(some + rest, ==, selected_weight(profile, 0, NULL));
	}
}

static struct profile *random_waits(GRand *random)
{
	struct profile *profile = profile_new();
	uint32_t source = profile_add_source(profile, &(struct source){ .start_time = 1000 });
	profile_add_series(profile, &(struct series){ .source = source,
						      .shape = SHAPE_FLAT,
						      .flags = SERIES_INTERVAL,
						      .nr_values = 1 });
	for (int i = 0; i < 50; i++) {
		int64_t weight = g_rand_int_range(random, -100, 100000);
		struct sample sample = { 1, .has = SAMPLE_HAS_TIME | SAMPLE_HAS_DURATION,
					 .count = 1, .values = &weight };
		sample.time = g_rand_int_range(random, 0, 1000000000);
		sample.duration = i % 5 ? g_rand_int_range(random, 0, 1000000000) : 0;
		profile_add_sample(profile, &sample);
		profile_add_gap(profile, &(struct gap){ sample.time, sample.duration, i, source, 0,
							GAP_LOST });
	}
	return profile;
}

static void test_adjacent_ranges_add_up(void)
{
	for (uint32_t seed = 0; seed < NR_SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(Profile) profile = random_waits(random);
		// The ranges go to each in turn, so that one wait reaches into several of each.
		struct analysis_options halves[2] = { everything, everything };
		for (int from = 0, to, turn = 0; from < 2000; from = to, turn++) {
			to = from + g_rand_int_range(random, 1, 300);
			g_autofree char *range = g_strdup_printf("%dms-%dms", from, to);
			for (int twice = 0; twice < 2; twice++)
				g_assert_true(selection_add(&halves[turn % 2].selection,
							    FILTER_TIME, range, NULL));
		}
		g_autoptr(Analysis) whole = analysis_new(profile, &everything, NULL, NULL);
		struct cost sum = { 0 };
		int64_t duration = 0, lost = 0;
		for (int i = 0; i < 2; i++) {
			struct analysis *half = analysis_new(profile, &halves[i], NULL, NULL);
			g_assert_cmpint(half->events[0].total.weight, >, 0);
			cost_add(&sum, half->events[0].total);
			duration += half->duration;
			lost += half->quality.lost;
			analysis_free(half);
			selection_clear(&halves[i].selection);
		}
		assert_totals(whole, &sum);
		g_assert_cmpint(duration, ==, whole->duration);
		g_assert_cmpint(lost, ==, 49 * 50 / 2);
	}
}

static void test_a_later_part_has_its_own_time(void)
{
	const int64_t second = 1000000000;
	// Where the first span starts, and where the recording is said to.
	const int64_t cases[][2] = { { second / 10, second / 10 }, { 4 * second, 4 * second } };
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Profile) profile = profile_new();
		uint32_t source = profile_add_source(profile, &(struct source){ 100 * second });
		profile_add_span(profile,
				 &(struct span){ cases[i][0], 6 * second - cases[i][0], source });
		g_autoptr(Analysis) analysis = analysis_new(profile, &everything, NULL, NULL);
		g_assert_cmpint(analysis->start_time, ==, 100 * second + cases[i][1]);
		g_assert_cmpint(analysis->duration, ==, 6 * second - cases[i][1]);
	}
}

static void test_the_input_is_not_changed(void)
{
	for (uint32_t seed = 1; seed <= 5; seed++) {
		g_autoptr(Profile) profile = random_profile(seed, 300);
		g_autofree char *before = profile_dump(profile);
		uint32_t nr_strings = profile->strings->len;
		g_autoptr(Analysis) analysis = analysis_new(profile, &everything, NULL, NULL);
		g_assert_cmpuint(analysis->profile->strings->len, >, nr_strings);
		g_autofree char *after = profile_dump(profile);
		g_assert_cmpstr(after, ==, before);
		g_assert_cmpuint(profile->strings->len, ==, nr_strings);
	}
}

static void test_a_level_counts_its_peak(void)
{
	g_autoptr(Profile) profile = profile_new();
	profile_add_series(
		profile,
		&(struct series){ .shape = SHAPE_FLAT, .flags = SERIES_LEVEL, .nr_values = 1 });
	static const int64_t snapshots[][2] = {
		{ 0, 10 }, { 1, 30 }, { 1, 25 }, { 2, 40 }, { 3, 5 }
	};
	for (size_t i = 0; i < G_N_ELEMENTS(snapshots); i++)
		profile_add_sample(profile,
				   &(struct sample){ 1, .has = SAMPLE_HAS_TIME,
						     .time = snapshots[i][0] * 1000000000,
						     .count = 1, .values = &snapshots[i][1] });
	g_assert_cmpint(selected_weight(profile, 0, NULL), ==, 55);
	g_assert_cmpint(selected_weight(profile, FILTER_TIME, "1.5-"), ==, 40);
}

static void test_names_become_clean_text(void)
{
	static const char *const cases[][2] = {
		{ "plain <é> 日本", "plain <é> 日本" }, { "a\033[0m\n", "a\\x1b[0m\\x0a" },
		{ "\xff\xc3", "\\xff\\xc3" },		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
		{ "\xef\xbf\xbe", "\\xef\\xbf\\xbe" },	{ "\xc2\x9b", "\\xc2\\x9b" },
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *clean = text_clean(cases[i][0]);
		g_assert_cmpstr(clean, ==, cases[i][1]);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/analysis/views_agree", test_views_agree);
	g_test_add_func("/analysis/opposite_filters_share_out_everything",
			test_opposite_filters_share_out_everything);
	g_test_add_func("/analysis/adjacent_ranges_add_up", test_adjacent_ranges_add_up);
	g_test_add_func("/analysis/a_later_part_has_its_own_time",
			test_a_later_part_has_its_own_time);
	g_test_add_func("/analysis/a_level_counts_its_peak", test_a_level_counts_its_peak);
	g_test_add_func("/analysis/names_become_clean_text", test_names_become_clean_text);
	g_test_add_func("/analysis/input-is-not-changed", test_the_input_is_not_changed);
	return g_test_run();
}
