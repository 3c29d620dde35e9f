// What is counted, and what is still named, after records were lost.
#include "tests/convert/bench.h"

static void test_gaps(struct bench *bench, const void *unused)
{
	PUT(bench, uint64_t, 100, 7);
	send_record(bench, PERF_RECORD_LOST, 0, 1, 5);
	PUT(bench, uint64_t, START + 10 * US, 100, 100);
	send_record(bench, PERF_RECORD_THROTTLE, 0, 1, 10);
	PUT(bench, uint64_t, START + 14 * US, 100, 100);
	send_record(bench, PERF_RECORD_UNTHROTTLE, 0, 1, 14);
	send_record(bench, 60, 0, 1, 15);
	send_body(bench, PERF_RECORD_SAMPLE, 0);
	finish(bench, "");
	const struct gap *lost = profile_gap(bench->profile, 1), *pause = lost + 1;
	g_assert_true(lost->cause == GAP_LOST && lost->amount == 7);
	g_assert_true(pause->cause == GAP_THROTTLED && pause->duration == 4 * US);
	const struct converter_counts *counts = converter_counts(bench->converter);
	g_assert_true(counts->lost == 7 && bench->decoder.unknown == 1 &&
		      bench->decoder.malformed == 1);
}

static void test_lost_mappings(struct bench *bench, const void *unused)
{
	struct range place = { 0x8000, 0x9000 };
	send_mapping(bench, 1, 1, place, "/plugin");
	send_sample(bench, 1, 2, 0x8010);
	PUT(bench, uint64_t, 3);
	send_record(bench, PERF_RECORD_LOST_SAMPLES, 0, 1, 3);
	send_sample(bench, 1, 4, 0x8010);
	send_loss(bench, CPU_EVENT, 10);
	send_task(bench, PERF_RECORD_FORK, 2, 2, 11);
	send_sample(bench, 2, 12, 0x8010);
	send_sample(bench, 1, 13, 0x8010);
	send_sample(bench, 1, 14, 0x1010);
	send_mapping(bench, 1, 15, place, "/next");
	send_sample(bench, 1, 16, 0x8010);
	finish(bench, "2 init /plugin+10|4 init /plugin+10|12 init ?|13 init ?|14 init /init+10|"
		      "16 init /next+10|");
	g_assert_true(has_remark(bench, "may have been lost"));
}

int main(int argc, char **argv)
{
	bench_init(&argc, &argv);
	ADD(gaps);
	ADD(lost_mappings);
	return g_test_run();
}
