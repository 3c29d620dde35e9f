// The arithmetic by which samples are chosen gives the chances that their weights assume.
#include <glib.h>
#include <math.h>

#include "capture/samplers/heap/records.h"

static void test_distances_are_exponential(void)
{
	for (uint64_t random = 0; random <= UINT32_MAX; random += random / 50 + 1) {
		double exact = -log(((double)random + 0.5) / 0x1p32) * 0x1p30;
		g_assert_cmpfloat_with_epsilon((double)heap_distance(random, 1 << 30), exact, 200);
	}
	g_assert_cmpuint(heap_distance(UINT32_MAX, 1 << 19), ==, 0);
}

static void test_weights_add_up(void)
{
	enum {
		TRIALS = 100000
	};
	static const struct {
		uint64_t period, size;
		uint32_t thinning;
	} cases[] = { { 1, 1, 0 },
		      { 1, 3, 4 },
		      { 4096, 100, 0 },
		      { 4096, 4096, 0 },
		      { 4096, 9999, 3 },
		      { 4096, 1 << 20, 12 },
		      { 1 << 19, 1 << 30, 14 } };
	GRand *random = g_rand_new_with_seed(7);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct heap_odds odds = heap_thin(cases[i].size, cases[i].thinning);
		double chance = ldexp(-expm1(-(double)odds.reach / (double)cases[i].period),
				      -(int)odds.halvings);
		unsigned kept = 0;
		for (int trial = 0; trial < TRIALS; trial++) {
			uint64_t distance = heap_distance(g_rand_int(random), cases[i].period);
			kept += heap_odds_keep(odds, distance, g_rand_int(random));
		}
		g_assert_cmpfloat_with_epsilon(kept, TRIALS * chance,
					       4 * sqrt(TRIALS * chance * (1 - chance)));
	}
	g_rand_free(random);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/heap/distances-are-exponential", test_distances_are_exponential);
	g_test_add_func("/heap/weights-add-up", test_weights_add_up);
	return g_test_run();
}
