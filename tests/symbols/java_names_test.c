// Java methods, from the names that JVMTI agents give them.
#include <glib.h>

#include "archive/symbols/java_names.h"

static void test_methods(void)
{
	static const char *const cases[][3] = {
		{ "Ljava/math/BigInteger;pow(I)Ljava/math/BigInteger;",
		  "java.math.BigInteger.pow(int)",
		  "java.math.BigInteger java.math.BigInteger.pow(int)" },
		{ "LA;f(BCDFIJSZ)V", "A.f(byte, char, double, float, int, long, short, boolean)",
		  "void A.f(byte, char, double, float, int, long, short, boolean)" },
		{ "La/B$C;<init>([[I[La/D;)[J", "a.B$C.<init>(int[][], a.D[])",
		  "long[] a.B$C.<init>(int[][], a.D[])" },
		{ "LA;run()V~2", "A.run()", "void A.run()~2" },
		{ "LA;run()Z#1%40", "A.run()", "boolean A.run()#1%40" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *name = java_spell_method(cases[i][0], false);
		g_autofree char *whole = java_spell_method(cases[i][0], true);
		g_assert_cmpstr(name, ==, cases[i][1]);
		g_assert_cmpstr(whole, ==, cases[i][2]);
	}
}

static void test_other_symbols(void)
{
	static const char *const symbols[] = {
		"",	    "Loop",	 "L;f()V",    "LA;()V",	   "LA;f(V)V",	  "LA;f()[V",
		"LA;f()Vx", "LA;f(int)", "LA;f(LB)V", "LA;::hash", "LA;f(\xff)V", "LA;LB;f()V",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
		g_assert_false(java_is_method(symbols[i]));
	const char whole[] = "La/B;f([ILa/C;)[La/D;";
	for (size_t length = 0; length < sizeof(whole); length++) {
		g_autofree char *cut = g_strndup(whole, length);
		g_assert_cmpint(java_is_method(cut), ==, !whole[length]);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/java_names/methods", test_methods);
	g_test_add_func("/java_names/other_symbols", test_other_symbols);
	return g_test_run();
}
