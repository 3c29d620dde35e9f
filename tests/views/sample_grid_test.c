// What the page's timeline is made of.
#include "analyze/views/sample_grid.h"

#define MS 1000000LL

static struct profile *waiting_profile(void)
{
	struct profile *profile = profile_new();
	struct series series = { .source = profile_add_source(profile,
							      &(struct source){ .nr_cpus = 1 }),
				 .name = profile_add_string(profile, "off-cpu"),
				 .shape = SHAPE_STACKS,
				 .flags = SERIES_INTERVAL,
				 .nr_values = 1 };
	profile_add_series(profile, &series);
	return profile;
}

static void add_wait(struct profile *profile, uint32_t stack, int32_t tid, int64_t time,
		     int64_t duration)
{
	uint32_t process = profile_add_process(profile, &(struct process){ .source = 1, .pid = 1 });
	struct sample sample = { .series = 1,
				 .stack = stack,
				 .thread = profile_add_thread(profile,
							      &(struct thread){ 0, process, tid }),
				 .has = SAMPLE_HAS_TIME | SAMPLE_HAS_DURATION,
				 .time = time,
				 .duration = duration,
				 .count = 1,
				 .values = &duration };
	profile_add_sample(profile, &sample);
}

static void test_wait_is_spread(void)
{
	g_autoptr(Profile) profile = waiting_profile();
	add_wait(profile, 0, 1, MS / 2, 3 * MS);
	add_wait(profile, 0, 2, 900 * MS, 1);
	struct analysis_options options = { .symbolize.no_cache = true };
	g_autoptr(Analysis) analysis = analysis_new(profile, &options, NULL, NULL);
	g_autoptr(SampleGrid) grid = sample_grid_build(analysis, NULL, NULL, NULL);

	g_assert_cmpint(grid->axis.size, ==, MS);
	g_assert_cmpuint(grid->axis.count, ==, 901);
	static const struct cost wanted[] = {
		{ 1, MS / 2 }, { 0, MS }, { 0, MS }, { 0, MS / 2 }, { 1, 1 }
	};
	g_assert_cmpuint(grid->cells->len, ==, G_N_ELEMENTS(wanted));
	for (guint i = 0; i < grid->cells->len; i++) {
		const struct grid_cell *cell = &g_array_index(grid->cells, struct grid_cell, i);
		g_assert_cmpint(cell->key.bucket, ==, i < 4 ? i : 900);
		g_assert_cmpint(cell->cost.samples, ==, wanted[i].samples);
		g_assert_cmpint(cell->cost.weight, ==, wanted[i].weight);
	}
}

static void test_steps_are_bounded(void)
{
	static const struct {
		int64_t last, size, count;
	} cases[] = {
		{ 1000 * MS - 1, MS, 1000 },
		{ 1000 * MS, 2 * MS, 501 },
		{ 1000000 * MS, 1000 * MS, 1001 },
		{ INT64_MAX, 10000000 * MS, 57647 },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Profile) profile = waiting_profile();
		add_wait(profile, 0, 1, 0, 1);
		add_wait(profile, 0, 1, cases[i].last, 1);
		struct analysis_options options = { .symbolize.no_cache = true };
		g_autoptr(Analysis) analysis = analysis_new(profile, &options, NULL, NULL);
		g_autoptr(SampleGrid) grid = sample_grid_build(analysis, NULL, NULL, NULL);
		g_assert_cmpint(grid->axis.size, ==, cases[i].size);
		g_assert_cmpint(grid->axis.count, ==, cases[i].count);
	}
}

// Every thread waits all day, in one of 20 stacks: too many cells at the finest resolution.
static void test_cells_are_bounded(void)
{
	g_autoptr(Profile) profile = waiting_profile();
	int64_t duration = 100000000 * MS - 1;
	for (int i = 0; i < 20 * GRID_LANES; i++) {
		g_autofree char *name = g_strdup_printf("f%d", i / GRID_LANES);
		struct function function = { profile_add_string(profile, name) };
		struct location location = { profile_add_function(profile, &function) };
		struct frame frame = { .kind = FRAME_NAMED,
				       .location = profile_add_location(profile, &location) };
		add_wait(profile,
			 profile_push_frame(profile, 0, profile_add_frame(profile, &frame)),
			 1 + i % GRID_LANES, 0, duration);
	}
	struct analysis_options options = { .symbolize.no_cache = true };
	g_autoptr(Analysis) analysis = analysis_new(profile, &options, NULL, NULL);
	g_autoptr(SampleGrid) grid = sample_grid_build(analysis, NULL, NULL, NULL);

	g_assert_cmpuint(grid->cells->len, <=, GRID_CELLS);
	g_assert_cmpuint(grid->activity->len, <=, GRID_CELLS / 2);
	g_assert_cmpuint(grid->edges->len, >, 200);
	struct cost sum = { 0 };
	for (guint i = 0; i < grid->cells->len; i++)
		cost_add(&sum, g_array_index(grid->cells, struct grid_cell, i).cost);
	g_assert_cmpint(sum.samples, ==, 20LL * GRID_LANES);
	g_assert_cmpint(sum.weight, ==, duration * 20 * GRID_LANES);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/sample-grid/wait-is-spread", test_wait_is_spread);
	g_test_add_func("/sample-grid/steps-are-bounded", test_steps_are_bounded);
	g_test_add_func("/sample-grid/cells-are-bounded", test_cells_are_bounded);
	return g_test_run();
}
