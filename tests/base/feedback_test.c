#include "base/feedback.h"

#define NR_KINDS 10

static void test_sums_are_in_order(void)
{
	g_autoptr(Feedback) feedback = feedback_new(NULL, NULL);
	for (int kind = NR_KINDS; kind--;) {
		g_autofree char *name = g_strdup_printf("of kind %d", kind);
		for (int i = 0; i < 5; i++)
			feedback_note_alike(feedback, name, "note %d %s", i, name);
	}
	const GPtrArray *notes = feedback_notes(feedback);
	g_assert_cmpuint(notes->len, ==, 3 * NR_KINDS);
	feedback_sum_up(feedback);
	g_assert_cmpuint(notes->len, ==, 4 * NR_KINDS);
	for (int kind = 0; kind < NR_KINDS; kind++) {
		g_autofree char *wanted = g_strdup_printf("2 more of kind %d", kind);
		g_assert_cmpstr(notes->pdata[3 * NR_KINDS + kind], ==, wanted);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/feedback/sums-are-in-order", test_sums_are_in_order);
	return g_test_run();
}
