#include "base/wide.h"

#include <glib.h>

static void test_known_values(void)
{
	g_assert_cmpint(wide_scale(INT64_MAX, INT64_MAX, INT64_MAX), ==, INT64_MAX);
	g_assert_cmpint(wide_scale(INT64_MIN, INT64_MIN, INT64_MIN), ==, INT64_MIN);
	g_assert_cmpint(wide_scale(-10000000000, 20000000000, 30000000000), ==, -6666666666);
	g_assert_true(wide_products_equal(0, -5, 7, 0));
	g_assert_true(wide_products_equal(INT64_MIN, 3, -(1LL << 62), 6));
	g_assert_false(wide_products_equal(1LL << 32, 1LL << 32, 0, 0));
	g_assert_false(wide_products_equal(INT64_MIN, 1, INT64_MIN, -1));
}

#ifdef __SIZEOF_INT128__
static int64_t random_number(GRand *random)
{
	uint64_t high = g_rand_int(random);
	int64_t bits = high << 32 | g_rand_int(random);
	return bits >> g_rand_int_range(random, 0, 64);
}

static void test_against_the_compiler(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 200000; i++) {
		int64_t a = random_number(random), b = random_number(random);
		int64_t c = random_number(random) ?: 1, d = wide_scale(a, b, c);
		g_assert_cmpint(d, ==, (int64_t)((__int128)a * b / c));
		g_assert_cmpint(wide_products_equal(a, b, c, d), ==,
				(__int128)a * b == (__int128)c * d);
	}
}
#endif

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/wide/known-values", test_known_values);
#ifdef __SIZEOF_INT128__
	g_test_add_func("/wide/against-the-compiler", test_against_the_compiler);
#endif
	return g_test_run();
}
