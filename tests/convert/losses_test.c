// What is counted, and what is still named, after records were lost.
#include "tests/convert/bench.h"

#define RANDOM_PLACE 0x7f1234560000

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

static void send_thread_sample(struct bench *bench, int tid, uint64_t time, uint64_t address)
{
	PUT(bench, uint64_t, 100 + CPU_EVENT);
	PUT(bench, uint32_t, 1, tid);
	PUT(bench, uint64_t, START + time * US, 1, address);
	send_body(bench, PERF_RECORD_SAMPLE, USER);
}

static void map_loader(struct bench *bench, int pid, uint64_t time, uint64_t start)
{
	send_mapping(bench, pid, time, (struct range){ start, start + 0x1000 }, "/ld.so");
}

static void test_lost_mappings(struct bench *bench, const void *unused)
{
	struct range place = { RANDOM_PLACE, RANDOM_PLACE + 0x1000 };
	send_mapping(bench, 1, 1, place, "/plugin");
	send_sample(bench, 1, 2, RANDOM_PLACE + 0x10);
	PUT(bench, uint64_t, 3);
	send_record(bench, PERF_RECORD_LOST_SAMPLES, 0, 1, 3);
	send_sample(bench, 1, 4, RANDOM_PLACE + 0x10);
	send_loss(bench, CPU_EVENT, 10);
	send_task(bench, PERF_RECORD_FORK, 2, 2, 11);
	send_sample(bench, 2, 12, RANDOM_PLACE + 0x10);
	send_sample(bench, 1, 13, RANDOM_PLACE + 0x10);
	send_sample(bench, 1, 14, 0x1010);
	send_mapping(bench, 1, 15, place, "/next");
	send_sample(bench, 1, 16, RANDOM_PLACE + 0x10);
	finish(bench, "2 init /plugin+10|4 init /plugin+10|12 init ?|13 init ?|14 init /init+10|"
		      "16 init /next+10|");
	g_assert_true(has_remark(bench, "may have been lost"));
}

static void test_exec_that_may_be_lost(struct bench *bench, const void *unused)
{
	map_loader(bench, 1, 1, RANDOM_PLACE);
	send_sample(bench, 1, 2, 0x1000);
	send_loss(bench, CPU_EVENT, 10);
	send_task(bench, PERF_RECORD_FORK, 2, 2, 11);
	send_chain(bench, CPU_EVENT, 1, 12, USER, 0x1010, 0x1020);
	send_chain(bench, CPU_EVENT, 1, 13, USER, 0x1010, RANDOM_PLACE + 8);
	send_sample(bench, 1, 14, 0x1010);
	send_sample(bench, 2, 15, 0x1030);
	finish(bench, "2 init /init+0|12 init ? failed|13 init /init+10 /ld.so+8|14 init /init+10|"
		      "15 init ?|");
	g_assert_true(has_remark(bench, "an exec may have been lost"));
}

static void test_what_a_new_program_could_show_too(struct bench *bench, const void *unused)
{
	const uint64_t without_randomization = 0x7ffff7fd0000, new_place = RANDOM_PLACE + GIB;
	map_loader(bench, 1, 1, without_randomization);
	send_loss(bench, CPU_EVENT, 10);
	map_loader(bench, 1, 11, new_place);
	send_task(bench, PERF_RECORD_FORK, 1, 5, 12);
	send_sample(bench, 1, 13, new_place + 8);
	send_sample(bench, 1, 14, without_randomization + 8);
	send_thread_sample(bench, 5, 15, 0x1010);
	send_loss(bench, CPU_EVENT, 20);
	send_chain(bench, CPU_EVENT, 1, 21, USER, new_place + 8, 0x1010);
	finish(bench, "13 init /ld.so+8|14 init ?|15 init ?|21 init /ld.so+8 ?|");
}

static void test_program_that_begins_during_a_loss(struct bench *bench, const void *unused)
{
	converter_lose_track(bench->converter, START + US, START + 10 * US);
	send_name(bench, 1, 2, "cc", PERF_RECORD_MISC_COMM_EXEC);
	send_mapping(bench, 1, 3, (struct range){ 0x1000, 0x2000 }, "/cc");
	map_loader(bench, 1, 4, RANDOM_PLACE);
	send_chain(bench, CPU_EVENT, 1, 11, USER, 0x1010, RANDOM_PLACE + 8);
	finish(bench, "11 cc /cc+10 /ld.so+8|");
}

static void test_earlier_thread_shows_the_program(struct bench *bench, const void *unused)
{
	send_task(bench, PERF_RECORD_FORK, 1, 5, 1);
	send_loss(bench, CPU_EVENT, 10);
	send_sample(bench, 1, 11, 0x1010);
	send_thread_sample(bench, 5, 12, 0x1010);
	send_sample(bench, 1, 13, 0x1010);
	finish(bench, "11 init ?|12 init /init+10|13 init /init+10|");
}

static void test_earlier_addresses_show_the_program(struct bench *bench, const void *unused)
{
	send_sample(bench, 1, 2, 0x1010);
	send_task(bench, PERF_RECORD_FORK, 2, 2, 3);
	send_loss(bench, CPU_EVENT, 10);
	send_sample(bench, 1, 11, 0x1010);
	send_sample(bench, 1, 12, 0x1020);
	// After a miss, one match may be chance. What was in doubt is no footprint.
	send_sample(bench, 2, 13, 0x1030);
	send_sample(bench, 2, 14, 0x1030);
	send_sample(bench, 2, 15, 0x1010);
	send_sample(bench, 2, 16, 0x1010);
	finish(bench, "2 init /init+10|11 init /init+10|12 init /init+20|13 init ?|14 init ?|"
		      "15 init ?|16 init /init+10|");
}

int main(int argc, char **argv)
{
	bench_init(&argc, &argv);
	ADD(gaps);
	ADD(lost_mappings);
	ADD(exec_that_may_be_lost);
	ADD(what_a_new_program_could_show_too);
	ADD(program_that_begins_during_a_loss);
	ADD(earlier_thread_shows_the_program);
	ADD(earlier_addresses_show_the_program);
	return g_test_run();
}
