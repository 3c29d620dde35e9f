// Waits that are told by switches.
#include "tests/convert/bench.h"

static void send_switch_out(struct bench *bench, uint64_t time, uint64_t address, uint16_t misc)
{
	if (address)
		send_chain(bench, WAIT_EVENT, 1, time, USER, address, 0);
	send_record(bench, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT | misc, 1, time + 1);
}

static void test_waits(struct bench *bench, const void *unused)
{
	send_switch_out(bench, 10, 0x1010, 0);
	send_record(bench, PERF_RECORD_SWITCH, 0, 1, 20);
	send_switch_out(bench, 30, 0x1020, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	send_record(bench, PERF_RECORD_SWITCH, 0, 1, 40);
	send_switch_out(bench, 49, 0, 0); // not sampled, so where it was is not known
	send_record(bench, PERF_RECORD_SWITCH, 0, 1, 60);
	send_switch_out(bench, 70, 0x1030, 0); // its end was lost
	send_sample(bench, 1, 80, 0x1040);
	finish(bench, "10+10*1 init /init+10|80 init /init+40|50+10*1 init ?|");
}

#define THINNED 2 // the number of the event that samples one switch in PERIOD
#define PERIOD 7

// Two places take turns at 1,000 waits of 20 us. Every burst of samples falls in the first.
static void wait_in_step_with_bursts(struct bench *bench, bool is_thinned, int64_t told[3])
{
	for (uint64_t i = 0, time = 10; i < 10000; i++, time += 25) {
		uint64_t address = 0x1011 + i / 1000 % 2;
		if (is_thinned && i % PERIOD == 0)
			send_chain(bench, THINNED, 1, time, USER, address, 0);
		if (i % 2000 < 100)
			send_chain(bench, WAIT_EVENT, 1, time, USER, address, 0);
		send_record(bench, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, 1, time + 1);
		send_record(bench, PERF_RECORD_SWITCH, 0, 1, time + 21);
	}
	converter_finish(bench->converter, 0);
	const struct profile *profile = bench->profile;
	struct sample_reader reader;
	for (sample_reader_init(&reader, &profile->samples); sample_reader_next(&reader);) {
		uint32_t frame = profile_stack(profile, reader.sample.stack)->frame;
		told[profile_frame(profile, frame)->offset & 3] += reader.sample.values[0] / US;
	}
	g_assert_cmpint(ABS(told[0] + told[1] + told[2] - 200000), <, 2500);
}

static void test_bursts_stand_for_no_other_waits(struct bench *bench, const void *unused)
{
	int64_t told[3] = { 0 };
	wait_in_step_with_bursts(bench, false, told);
	g_assert_cmpint(told[1], <=, 500 * 21);
	g_assert_cmpint(told[2], ==, 0);
	g_assert_true(has_remark(bench, "too fast"));
}

static void test_thinned_waits_stand_for_the_rest(struct bench *bench, const void *unused)
{
	struct perf_event_attr attr = {
		.sample_period = PERIOD,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = true,
	};
	perf_decoder_add_attr(&bench->decoder, &attr, WAIT_EVENT);
	perf_decoder_add_id(&bench->decoder, THINNED, 100 + THINNED);
	int64_t told[3] = { 0 };
	wait_in_step_with_bursts(bench, true, told);
	g_assert_cmpint(ABS(told[1] - 100000), <, 2500);
	g_assert_cmpint(ABS(told[2] - 100000), <, 2500);
}

static void test_long_wait_between_bursts(struct bench *bench, const void *unused)
{
	send_switch_out(bench, 9, 0, 0);
	send_record(bench, PERF_RECORD_SWITCH, 0, 1, 20010);
	finish(bench, "10+20000*1 init ?|");
	g_assert_cmpuint(profile_len(bench->profile, TABLE_REMARK), ==, 2);
}

static void test_wait_across_a_loss(struct bench *bench, const void *unused)
{
	send_switch_out(bench, 10, 0x1010, 0);
	send_loss(bench, WAIT_EVENT, 30); // it may have woken, and blocked elsewhere
	send_record(bench, PERF_RECORD_SWITCH, 0, 1, 50);
	finish(bench, "10+20*1 init /init+10|30+20*0 init ?|");
}

static void test_endless_wait(struct bench *bench, const void *unused)
{
	send_switch_out(bench, 10, 0x1010, 0);
	converter_advance(bench->converter, START + 100 * US);
	converter_settle(bench->converter, START + 100 * US);
	converter_settle(bench->converter, START + 200 * US);
	expect(bench, "10+90*1 init /init+10|100+100*0 init /init+10|");
	turn_page(bench);
	converter_finish(bench->converter, START + 250 * US);
	expect(bench, "200+50*1 init /init+10|");
}

static void test_own_cost(struct bench *bench, const void *unused)
{
	static const char text[] = "ffffffff81000000 T _stext\n"
				   "ffffffff81000100 T __schedule\n"
				   "ffffffff81000200 T _etext\n"
				   "ffffffffc0000000 t bpf_prog_7eb7_opar_on_return\t[bpf]\n"
				   "ffffffffc0001000 t bpf_prog_0bc0_filter\t[bpf]\n";
	g_autoptr(GBytes) bytes = g_bytes_new_static(text, sizeof(text) - 1);
	converter_set_kallsyms(bench->converter, bytes);
	send_chain(bench, CPU_EVENT, 1, 1, KERNEL, 0xffffffffc0000040, 0xffffffff81000108);
	send_sample(bench, 1, 2, 0xffffffffc0000004);
	send_sample(bench, 1, 3, 0xffffffffc0001004);
	finish(bench,
	       "1 init [opar]|2 init [opar]|3 init bpf_prog_0bc0_filter or another program+4:"
	       "bpf_prog_0bc0_filter or another program|");
}

int main(int argc, char **argv)
{
	bench_init(&argc, &argv);
	ADD(waits);
	ADD(bursts_stand_for_no_other_waits);
	ADD(thinned_waits_stand_for_the_rest);
	ADD(long_wait_between_bursts);
	ADD(wait_across_a_loss);
	ADD(endless_wait);
	ADD(own_cost);
	return g_test_run();
}
