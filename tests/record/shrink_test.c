// How much of a sample's stack copy is taken out of the ring, and how much room there is for it.
#include "capture/samplers/perf/shrink.h"

#define TID 7
#define SP 0x7000
#define MARK 0x401234

static const struct perf_event_attr attr = {
	.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
		       PERF_SAMPLE_WEIGHT,
	.sample_regs_user = 0x1c0, // bp, sp and ip
};

struct sample_bytes {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t abi, bp, sp, ip;
	uint64_t size, stack[8], valid;
	uint64_t weight;
};

// The outermost frame begins after three words, and six are valid.
static const struct sample_bytes usual = { { PERF_RECORD_SAMPLE, 0, sizeof(usual) },
					   .tid = TID,
					   .abi = PERF_SAMPLE_REGS_ABI_64,
					   .sp = SP,
					   .size = sizeof(usual.stack),
					   .stack = { 11, 12, MARK, 14, 15, 16 },
					   .valid = 48,
					   .weight = 99 };
static const struct stack_top usual_top = { SP + 24, MARK, G_BYTE_ORDER == G_BIG_ENDIAN ? 4 : 8 };

/** Returns how many bytes of the copy are kept, having checked that all else is intact. */
static size_t shrink(const struct stack_tops *tops, struct sample_bytes in, bool keep_stack)
{
	struct sample_bytes out;
	struct shrinker shrinker = { tops, architecture_find("x86_64", false) };
	size_t size = shrink_sample(&shrinker, &attr, &in.header, keep_stack, &out);
	g_assert_cmpuint(size, ==, out.header.size);

	struct cursor bytes = cursor_over(&out, size);
	bytes.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	struct record record;
	struct sample_record sample;
	g_assert_true(record_next(&bytes, &record) &&
		      sample_record_decode(&record, &attr, &sample));
	size_t kept = cursor_left(&sample.stack);
	g_assert_cmpmem(sample.stack.at, kept, in.stack, kept);
	g_assert_cmpmem(sample.stack_field.end, (bytes.end - sample.stack_field.end), &in.weight,
			8);
	g_assert_cmpuint(out.sp, ==, in.sp);
	return kept;
}

static struct stack_tops *learnt(struct stack_top first, struct stack_top second)
{
	struct stack_tops *tops = g_new0(struct stack_tops, 1);
	stack_tops_learn(tops, TID, &first);
	stack_tops_learn(tops, TID, &second);
	return tops;
}

static void test_cut_at_steady_top(void)
{
	g_autofree struct stack_tops *tops = learnt(usual_top, usual_top);
	g_assert_cmpuint(shrink(tops, usual, true), ==, 24);
	g_assert_cmpuint(shrink(tops, usual, false), ==, 0);
	stack_tops_learn(tops, TID, &(struct stack_top){ 0 });
	g_assert_cmpuint(shrink(tops, usual, true), ==, 48);
}

static void test_top_that_moves(void)
{
	g_autofree struct stack_tops *tops = learnt((struct stack_top){ 64, MARK, 8 }, usual_top);
	g_assert_cmpuint(shrink(tops, usual, true), ==, 48);
}

static void test_other_stack(void)
{
	g_autofree struct stack_tops *tops = learnt(usual_top, usual_top);
	struct sample_bytes others[] = { usual, usual, usual, usual };
	others[0].stack[2] = MARK + 1;
	others[1].sp = SP + 24;
	others[2].sp = SP - 48;
	others[3].tid = TID + 1;
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		g_assert_cmpuint(shrink(tops, others[i], true), ==, 48);
}

static void test_untrusted_top(void)
{
	struct stack_top beyond = { SP + 0x100000, MARK, 0x100000 - 24 + usual_top.mark_depth };
	g_autofree struct stack_tops *tops = learnt(beyond, beyond);
	g_assert_cmpuint(shrink(tops, usual, true), ==, 48);
}

static uint64_t room_for(unsigned nr_cpus)
{
	return shrunk_nr_blocks(nr_cpus) * SHRUNK_BLOCK_SIZE / MIB;
}

static void test_room(void)
{
	g_assert_cmpuint(room_for(1), ==, 24);
	g_assert_cmpuint(room_for(48), ==, 48);
	g_assert_cmpuint(room_for(4096), ==, 48);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/shrink/cut_at_steady_top", test_cut_at_steady_top);
	g_test_add_func("/shrink/top_that_moves", test_top_that_moves);
	g_test_add_func("/shrink/other_stack", test_other_stack);
	g_test_add_func("/shrink/untrusted_top", test_untrusted_top);
	g_test_add_func("/shrink/room", test_room);
	return g_test_run();
}
