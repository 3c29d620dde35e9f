// Names from perf maps and jitdump, which may be written after their samples.
#include "archive/symbols/symbolize.h"
#include "base/os/file.h"
#include "capture/runtimes/jit/jit_code.h"
#include "tests/convert/bench.h"

static void write_text(const struct bench *bench, const char *text)
{
	g_assert_true(fd_write_all(bench->jit_fd, text, strlen(text)));
}

static void test_perf_map(struct bench *bench, const void *unused)
{
	send_mapping(bench, 1, 0, (struct range){ 0x8000, 0x9000 }, "//anon");
	write_text(bench, "junk\n0x8000 0x20 first one\r\n8100 10 unfini");
	send_sample(bench, 1, 1, 0x8010);
	send_sample(bench, 1, 2, 0x8100);
	send_sample(bench, 1, 3, 0x8200);
	converter_advance(bench->converter, START + 4 * US);
	write_text(bench, "shed\n8008 10 second\n");
	send_sample(bench, 1, 5, 0x8010);
	finish(bench, "1 init jit:first one|2 init jit:unfinished|3 init jit|"
		      "5 init jit:first one or second|");
	g_assert_true(has_remark(bench, "JIT names have no times"));
}

static void write_jit_load(struct bench *bench, uint64_t time, const char *name)
{
	PUT(bench, uint32_t, 0, 16 + 40 + 32);
	PUT(bench, uint64_t, START + time * US, 0, 0x8000, 0x8000, 0x20, 0);
	put_name(bench, name);
}

static void flush_jitdump(struct bench *bench)
{
	g_assert_true(fd_write_all(bench->jit_fd, bench->body->data, bench->body->len));
	g_byte_array_set_size(bench->body, 0);
}

static void test_late_jitdump(struct bench *bench, const void *unused)
{
	send_mapping(bench, 1, 0, (struct range){ 0x7000, 0x8000 }, "/jit-1.dump");
	send_mapping(bench, 1, 0, (struct range){ 0x8000, 0x9000 }, "//anon");
	// The second period has samples of two functions, which can no longer be told apart.
	for (uint64_t time = 10; time <= 40; time += 10) {
		send_sample(bench, 1, time, 0x8010);
		converter_advance(bench->converter, START + (time + 1) * US);
		if (time != 20)
			converter_settle(bench->converter, START + (time + 1) * US);
	}
	send_sample(bench, 1, 50, 0x8010);
	send_sample(bench, 1, 51, 0x8810);

	PUT(bench, uint32_t, 0x4a695444, 1, 40, 0, 0, 0, 0, 0, 0, 0);
	write_jit_load(bench, 5, "first");
	write_jit_load(bench, 25, "second");
	PUT(bench, uint32_t, 1, 16 + 48);
	PUT(bench, uint64_t, START + 45 * US, 0, 0x8800, 0x8000, 0x8800, 0x20, 0);
	flush_jitdump(bench);
	finish(bench, "10 init jit:first|20 init jit|30 init jit|40 init jit:second|50 init jit|"
		      "51 init jit:second|");
	g_assert_cmpuint(profile_len(bench->profile, TABLE_REMARK), ==, 1);
}

static void test_junk_for_a_script_name(struct bench *bench, const void *unused)
{
	send_mapping(bench, 1, 0, (struct range){ 0x7000, 0x8000 }, "/jit-1.dump");
	send_mapping(bench, 1, 0, (struct range){ 0x8000, 0x9000 }, "//anon");
	send_sample(bench, 1, 10, 0x8014);
	PUT(bench, uint32_t, 0x4a695444, 1, 40, 62, 0xdeadbeef, 0, 0, 0, 0, 0);
	PUT(bench, uint32_t, 2, 16 + 16 + 2 * (16 + 11) + 2);
	PUT(bench, uint64_t, START, 0x8000, 2);
	for (uint32_t i = 0; i < 2; i++) {
		PUT(bench, uint64_t, 0x8040 + 0x10 * i);
		PUT(bench, uint32_t, 7 + i, 1);
		PUT(bench, uint8_t, '7', 0xa2, 2, 0, 0, 0, 0, 0, 0xd2, 0x85, 0);
	}
	PUT(bench, uint8_t, 0, 0);
	write_jit_load(bench, 5, "JS:*get f /my app.js:6:1");
	flush_jitdump(bench);
	finish(bench, "10 init jit:JS:*get f /my app.js:6:1|");
	const struct location *location = profile_location(bench->profile, 1);
	g_assert_cmpstr(profile_string(bench->profile, location->file), ==, "/my app.js");
	g_assert_cmpuint(location->line, ==, 8);
}

static void test_replacement_told_late(struct bench *bench, const void *unused)
{
	send_mapping(bench, 1, 0, (struct range){ 0x7000, 0x8000 }, "/jit-1.dump");
	send_mapping(bench, 1, 0, (struct range){ 0x8000, 0x9000 }, "//anon");
	send_sample(bench, 1, 30, 0x8010);
	PUT(bench, uint32_t, 0x4a695444, 1, 40, 0, 0, 0, 0, 0, 0, 0);
	write_jit_load(bench, 5, "first");
	flush_jitdump(bench);
	converter_advance(bench->converter, START + 31 * US);
	g_assert_false(has_remark(bench, "written late"));
	write_jit_load(bench, 25, "second");
	flush_jitdump(bench);
	finish(bench, "30 init jit:first|");
	g_assert_true(has_remark(bench, "written late"));
	struct profile *profile = bench->profile;
	struct frame_name name;
	symbolize(profile, &profile_stack(profile, 1)->frame, 1,
		  &(struct symbolize_options){ .no_cache = true }, NULL, &name);
	uint32_t function = profile_location(profile, name.location)->function;
	g_assert_cmpstr(profile_string(profile, profile_function(profile, function)->name), ==,
			"first or second");
}

static void test_too_many_awaiting_names(struct bench *bench, const void *unused)
{
	const uint64_t start = 0x100000, count = LIMIT_JIT_UNNAMED + 1000;
	send_mapping(bench, 1, 0, (struct range){ 0x7000, 0x8000 }, "/jit-1.dump");
	send_mapping(bench, 1, 0, (struct range){ start, start + count }, "//anon");
	for (uint64_t i = 0; i < count; i++)
		send_sample(bench, 1, 10, start + i);
	converter_advance(bench->converter, START + 11 * US);
	converter_settle(bench->converter, START + 11 * US);

	PUT(bench, uint32_t, 0x4a695444, 1, 40, 0, 0, 0, 0, 0, 0, 0);
	PUT(bench, uint32_t, 0, 16 + 40 + 32);
	PUT(bench, uint64_t, START + 5 * US, 0, start, start, count, 0);
	put_name(bench, "late");
	flush_jitdump(bench);
	converter_finish(bench->converter, 0);
	// Each address that was named late has a symbol of one byte.
	g_assert_cmpuint(profile_len(bench->profile, TABLE_SYMBOL), ==, 1 + LIMIT_JIT_UNNAMED);
	g_assert_cmpuint(converter_counts(bench->converter)->samples, ==, count);
}

int main(int argc, char **argv)
{
	bench_init(&argc, &argv);
	ADD(perf_map);
	ADD(late_jitdump);
	ADD(junk_for_a_script_name);
	ADD(replacement_told_late);
	ADD(too_many_awaiting_names);
	return g_test_run();
}
