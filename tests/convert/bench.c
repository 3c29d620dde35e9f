#include "tests/convert/bench.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/os/file.h"

static void *pin_file(void *user, const struct mapping *mapping)
{
	((struct bench *)user)->pinned_files++;
	return g_string_chunk_insert_const(((struct bench *)user)->paths, mapping->path);
}

static void unpin_file(void *user, void *file)
{
	((struct bench *)user)->pinned_files--;
}

static uint32_t add_object(void *user, void *path, struct profile *profile)
{
	((struct bench *)user)->objects_added++;
	return profile_add_object(
		profile, &(struct object){ OBJECT_FILE, profile_add_string(profile, path) });
}

static int open_file(void *user, void *file, enum link_role role)
{
	return -1;
}

static void *pin_process(void *user, int32_t pid)
{
	((struct bench *)user)->pinned_processes++;
	return user;
}

static void unpin_process(void *user, void *process)
{
	((struct bench *)user)->pinned_processes--;
}

static int open_jit_file(void *user, void *process, int32_t pid, const char *path)
{
	return dup(((struct bench *)user)->jit_fd);
}

void turn_page(struct bench *bench)
{
	struct profile *profile = profile_new();
	uint32_t source = profile_add_source(profile, &(struct source){ .nr_cpus = 1 }), series[2];
	for (unsigned i = 0; i < 2; i++)
		series[i] = profile_add_series(profile, &(struct series){ i + 1, .source = source,
									  .shape = SHAPE_STACKS,
									  .nr_values = 1 });
	converter_use_profile(bench->converter, profile, source, series);
	g_clear_pointer(&bench->profile, profile_free);
	bench->profile = profile;
}

void bench_set_up(struct bench *bench, const void *unused)
{
	struct converter_options options = {
		.architecture = "x86_64",
		.nr_events = 2,
		.start_time = START,
		.nr_wait_events = 1,
		.provider = { bench, pin_file, unpin_file, add_object, open_file,
			      .pin_process = pin_process, .unpin_process = unpin_process,
			      .open_jit_file = open_jit_file },
	};
	*bench =
		(struct bench){ converter_new(&options), .body = g_byte_array_new(),
				.paths = g_string_chunk_new(64), .jit_fd = memfd_create("jit", 0) };
	struct perf_event_attr attr = {
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = true,
		.comm_exec = true,
	};
	perf_decoder_init(&bench->decoder, bench->converter, "x86_64",
			  G_BYTE_ORDER == G_BIG_ENDIAN);
	bench->decoder.loses_mappings = true;
	for (uint32_t event = CPU_EVENT; event <= WAIT_EVENT; event++) {
		perf_decoder_add_attr(&bench->decoder, &attr, event);
		perf_decoder_add_id(&bench->decoder, event, 100 + event);
	}
	turn_page(bench);
	converter_add_thread(bench->converter, 1, 1, 0, "init");
	converter_add_mapping(bench->converter, &(struct mapping){ OBJECT_FILE, 1, 1, 0x1000,
								   0x3000, .path = "/init" });
}

void bench_tear_down(struct bench *bench, const void *unused)
{
	converter_free(bench->converter);
	perf_decoder_clear(&bench->decoder);
	g_assert_cmpint(bench->pinned_files, ==, 0);
	g_assert_cmpint(bench->pinned_processes, ==, 0);
	profile_free(bench->profile);
	g_byte_array_unref(bench->body);
	g_string_chunk_free(bench->paths);
	fd_clear(&bench->jit_fd);
}

void put_name(struct bench *bench, const char *name)
{
	char padded[32] = "";
	g_strlcpy(padded, name, sizeof(padded));
	g_byte_array_append(bench->body, (const uint8_t *)padded, sizeof(padded));
}

void send_body(struct bench *bench, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { type, misc, sizeof(header) + bench->body->len };
	g_byte_array_prepend(bench->body, (const uint8_t *)&header, sizeof(header));
	g_autoptr(GBytes) bytes = g_bytes_new(bench->body->data, bench->body->len);
	perf_decoder_add_records(&bench->decoder, bytes);
	g_byte_array_set_size(bench->body, 0);
}

void send_record(struct bench *bench, uint32_t type, uint16_t misc, int pid, uint64_t time)
{
	PUT(bench, uint32_t, pid, pid);
	PUT(bench, uint64_t, START + time * US, 100);
	send_body(bench, type, misc);
}

void send_chain(struct bench *bench, int event, int pid, uint64_t time, uint16_t mode,
		uint64_t leaf, uint64_t caller)
{
	PUT(bench, uint64_t, 100 + event);
	PUT(bench, uint32_t, pid, pid);
	PUT(bench, uint64_t, START + time * US + 1, 2, leaf, caller);
	send_body(bench, PERF_RECORD_SAMPLE, mode);
}

void send_sample(struct bench *bench, int pid, uint64_t time, uint64_t address)
{
	send_chain(bench, CPU_EVENT, pid, time, address >> 63 ? KERNEL : USER, address, 0);
}

void send_mapping(struct bench *bench, int pid, uint64_t time, struct range where, const char *path)
{
	PUT(bench, uint32_t, pid, pid);
	PUT(bench, uint64_t, where.start, where.end - where.start, where.offset);
	put_name(bench, path);
	send_record(bench, PERF_RECORD_MMAP, pid < 0 ? KERNEL : USER, pid, time);
}

void send_task(struct bench *bench, uint32_t type, int pid, int tid, uint64_t time)
{
	PUT(bench, uint32_t, pid, 1, tid, 1);
	PUT(bench, uint64_t, START + time * US);
	send_record(bench, type, 0, pid, time);
}

void send_name(struct bench *bench, int pid, uint64_t time, const char *name, uint16_t misc)
{
	PUT(bench, uint32_t, pid, pid);
	put_name(bench, name);
	send_record(bench, PERF_RECORD_COMM, misc, pid, time);
}

void send_loss(struct bench *bench, int event, uint64_t time)
{
	PUT(bench, uint64_t, 100 + event, 7);
	send_record(bench, PERF_RECORD_LOST, 0, 1, time);
}

static uint32_t symbol_of(const struct profile *profile, const struct frame *frame)
{
	profile_for_each(profile, TABLE_SYMBOL, id) {
		const struct symbol *symbol = profile_symbol(profile, id);
		if (!frame->symbol && symbol->object == frame->object &&
		    frame->offset - symbol->offset < symbol->size)
			return id;
	}
	return frame->symbol;
}

static const char *function_at(const struct profile *profile, uint32_t location)
{
	uint32_t function = profile_location(profile, location)->function;
	return profile_string(profile, profile_function(profile, function)->name);
}

static void describe_stack(GString *text, const struct profile *profile, uint32_t stack)
{
	for (; stack; stack = profile_stack(profile, stack)->parent) {
		const struct frame *frame =
			profile_frame(profile, profile_stack(profile, stack)->frame);
		const char *path =
			profile_string(profile, profile_object(profile, frame->object)->path);
		uint32_t name = profile_symbol(profile, symbol_of(profile, frame))->name;
		if (!frame->object && frame->location)
			g_string_append_printf(text, " %s", function_at(profile, frame->location));
		else if (!frame->object)
			g_string_append(text, frame->kind == FRAME_UNKNOWN ? " ?" : " failed");
		else if (g_str_equal(path, "[jit]"))
			g_string_append_printf(text, " jit");
		else
			g_string_append_printf(text, " %s+%" PRIx64, path, frame->offset);
		if (name)
			g_string_append_printf(text, ":%s", profile_string(profile, name));
	}
}

void expect(struct bench *bench, const char *wanted)
{
	const struct profile *profile = bench->profile;
	g_autoptr(GString) text = g_string_new(NULL);
	struct sample_reader reader;
	for (sample_reader_init(&reader, &profile->samples); sample_reader_next(&reader);) {
		const struct sample *sample = &reader.sample;
		g_assert_cmpint(sample->time % US, ==, 0);
		g_string_append_printf(text, "%" PRId64, sample->time / US);
		if (sample->has & SAMPLE_HAS_DURATION)
			g_string_append_printf(text, "+%" PRId64 "*%" PRId64,
					       sample->values[0] / US, sample->count);
		g_string_append_printf(
			text, " %s",
			profile_string(profile, profile_thread(profile, sample->thread)->name));
		describe_stack(text, profile, sample->stack);
		g_string_append_c(text, '|');
	}
	g_assert_cmpstr(text->str, ==, wanted);
}

void finish(struct bench *bench, const char *wanted)
{
	converter_finish(bench->converter, 0);
	expect(bench, wanted);
}

bool has_remark(const struct bench *bench, const char *part)
{
	const struct profile *profile = bench->profile;
	profile_for_each(profile, TABLE_REMARK, id)
		if (strstr(profile_string(profile, profile_remark(profile, id)->text), part))
			return true;
	return false;
}

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/** The sanitizers reserve terabytes of addresses. */
static void cap_memory_and_time(void)
{
#if !__has_feature(address_sanitizer)
	setrlimit(RLIMIT_AS, &(struct rlimit){ 800 * MIB, 800 * MIB });
#endif
	setrlimit(RLIMIT_CPU, &(struct rlimit){ 60, 60 });
}

void bench_init(int *argc, char ***argv)
{
	g_test_init(argc, argv, NULL);
	cap_memory_and_time();
}
