// The statistics of `opar diff`, in seeded simulations of the whole path from samples to verdicts.
#include "analyze/views/diff/diff.h"

#include <math.h>

#include "analyze/views/diff/interval.h"

#define NR_FUNCTIONS 60
#define NR_CALLERS 6
#define TRIALS 200
#define PERIOD 1000000

struct simulation {
	double before, after; // the expected numbers of samples
	enum diff_basis basis;
	bool uneven;   // weights vary widely, as those of waits do
	double factor; // by which the work of function 5 grows
};

static uint32_t add_frame(struct profile *profile, const char *stem, unsigned number)
{
	g_autofree char *name = g_strdup_printf("%s%u", stem, number);
	struct function function = { profile_add_string(profile, name) };
	struct location location = { profile_add_function(profile, &function) };
	struct frame frame = { .kind = FRAME_NAMED,
			       .location = profile_add_location(profile, &location) };
	return profile_add_frame(profile, &frame);
}

static double exponential(GRand *random)
{
	return -log(1 - g_rand_double(random));
}

// A few functions have most of the cost, and many have a sample or none.
static double function_share(unsigned number)
{
	return pow(number + 1, -1.5) / 2.355;
}

static struct profile *simulate(GRand *random, double expected, bool uneven, double factor)
{
	struct profile *profile = profile_new();
	struct series series = { .source = profile_add_source(profile,
							      &(struct source){ .nr_cpus = 1 }),
				 .name = profile_add_string(profile, "clock"),
				 .shape = SHAPE_STACKS,
				 .nr_values = 1 };
	int64_t weight;
	struct sample sample = { profile_add_series(profile, &series), .count = 1,
				 .values = &weight };
	for (unsigned i = 0; i < NR_FUNCTIONS; i++) {
		uint32_t caller = profile_push_frame(profile, 0,
						     add_frame(profile, "caller", i % NR_CALLERS));
		sample.stack =
			profile_push_frame(profile, caller, add_frame(profile, "function", i));
		double left = expected * function_share(i) * (i == 5 ? factor : 1);
		while ((left -= exponential(random)) > 0) {
			weight = uneven ? 1 + PERIOD * pow(exponential(random), 2) : PERIOD;
			profile_add_sample(profile, &sample);
		}
	}
	return profile;
}

struct outcome {
	unsigned alarms;  // trials in which anything was called a change
	unsigned found;	  // trials in which function 5 came first
	unsigned alone;	  // trials in which nothing else was called a change
	unsigned covered; // trials in which its interval held the truth
};

static struct outcome run_trials(const struct simulation *simulation)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2026);
	struct analysis_options plain = { .symbolize.no_cache = true };
	struct diff_options options = { simulation->basis, DIFF_DEFAULT_CONFIDENCE };
	double share = function_share(5), more = share * (simulation->factor - 1);
	double truth = simulation->basis == BASIS_ABSOLUTE ? more * simulation->after * PERIOD
		       : simulation->basis == BASIS_STEADY
			       ? 100 * more
			       : 100 * ((share + more) / (1 + more) - share);
	struct outcome outcome = { 0 };
	for (int trial = 0; trial < TRIALS; trial++) {
		g_autoptr(Profile) old =
			simulate(random, simulation->before, simulation->uneven, 1);
		g_autoptr(Profile) new =
			simulate(random, simulation->after, simulation->uneven, simulation->factor);
		g_autoptr(Analysis) before = analysis_new(old, &plain, NULL, NULL);
		g_autoptr(Analysis) after = analysis_new(new, &plain, NULL, NULL);
		g_autoptr(Diff) diff = diff_build(before, after, &options, NULL);
		const struct diff_row *first = &diff->events[0].rows[0];
		bool found =
			first->self.significant && g_str_equal(first->function->name, "function5");
		outcome.alarms += diff->events[0].nr_changed > 0;
		outcome.alone += found && diff->events[0].nr_changed == 1;
		outcome.found += found;
		outcome.covered += found && first->self.low < truth && truth < first->self.high;
	}
	g_test_message("of %d trials, %u had an alarm and %u found the function", TRIALS,
		       outcome.alarms, outcome.found);
	return outcome;
}

static void test_false_alarms(const void *simulation)
{
	g_assert_cmpuint(run_trials(simulation).alarms, <=, TRIALS * 5 / 100);
}

// Intervals too wide to raise any alarm would pass the test above.
static void test_power(const void *simulation)
{
	struct outcome outcome = run_trials(simulation);
	g_assert_cmpuint(outcome.found, >=, TRIALS * 90 / 100);
	g_assert_cmpuint(outcome.covered, >=, outcome.found * 95 / 100);
}

static void test_only_the_cause(const void *simulation)
{
	g_assert_cmpuint(run_trials(simulation).alone, >=, TRIALS * 90 / 100);
}

// Student's t at 95% with 4 degrees of freedom is 2.776, and the standard error is sqrt(2/3).
static void test_scatter(void)
{
	struct scatter before = { 0 }, after = { 0 };
	for (int i = 1; i <= 3; i++) {
		scatter_add(&before, i);
		scatter_add(&after, 10 + i);
	}
	g_assert_cmpfloat_with_epsilon(scatter_reach(before, after, 1.96, 0), 2.267, 0.02);
}

// The exact 95% bounds: Garwood's for a count of 10, and Clopper and Pearson's for 10 of 100.
static void test_known_bounds(void)
{
	double deviations = normal_deviations(0.05);
	g_assert_cmpfloat_with_epsilon(deviations, 1.95996, 0.00001);
	struct estimate sum = estimate_sum((struct moments){ 10, 10 }, 1, deviations);
	g_assert_cmpfloat_with_epsilon(sum.low, 4.795, 0.02);
	g_assert_cmpfloat_with_epsilon(sum.high, 18.390, 0.02);
	struct estimate share = estimate_share((struct moments){ 10, 10 },
					       (struct moments){ 100, 100 }, deviations);
	g_assert_cmpfloat_with_epsilon(share.low, 0.0490, 0.0003);
	g_assert_cmpfloat_with_epsilon(share.high, 0.1762, 0.0003);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *path;
		GTestDataFunc run;
		struct simulation simulation;
	} cases[] = {
		{ "/diff/equal/steady", test_false_alarms, { 2000, 2000, .factor = 1 } },
		{ "/diff/equal/shares",
		  test_false_alarms,
		  { 2000, 2000, BASIS_SHARES, .factor = 1 } },
		{ "/diff/equal/absolute",
		  test_false_alarms,
		  { 2000, 2000, BASIS_ABSOLUTE, .factor = 1 } },
		{ "/diff/equal/few-samples", test_false_alarms, { 50, 50, .factor = 1 } },
		{ "/diff/equal/short-and-long", test_false_alarms, { 100, 5000, .factor = 1 } },
		{ "/diff/equal/uneven-steady",
		  test_false_alarms,
		  { 1000, 3000, BASIS_STEADY, true, 1 } },
		{ "/diff/equal/uneven-shares",
		  test_false_alarms,
		  { 1000, 3000, BASIS_SHARES, true, 1 } },
		{ "/diff/equal/uneven-absolute",
		  test_false_alarms,
		  { 2000, 2000, BASIS_ABSOLUTE, true, 1 } },
		{ "/diff/doubled/steady", test_power, { 4000, 8000, .factor = 2 } },
		{ "/diff/doubled/shares", test_power, { 4000, 4000, BASIS_SHARES, .factor = 2 } },
		{ "/diff/doubled/absolute",
		  test_power,
		  { 4000, 4000, BASIS_ABSOLUTE, .factor = 2 } },
		{ "/diff/dominant/equal-work", test_only_the_cause, { 2000, 2000, .factor = 40 } },
		{ "/diff/dominant/equal-length", test_only_the_cause, { 2000, 940, .factor = 40 } },
	};
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/diff/known-bounds", test_known_bounds);
	g_test_add_func("/diff/scatter", test_scatter);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		g_test_add_data_func(cases[i].path, &cases[i].simulation, cases[i].run);
	return g_test_run();
}
