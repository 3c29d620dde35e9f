// Feeds the converter made-up records, and compares the samples that come out as text.
#include "archive/symbols/symbolize.h"
#include "capture/convert/converter.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/os/file.h"
#include "capture/convert/perf/decoder.h"
#include "capture/convert/perf/record.h"
#include "capture/runtimes/jit/jit_code.h"
#include "capture/unwind/code_file.h"

#define US 1000
#define START (1000 * US)
#define USER PERF_RECORD_MISC_USER
#define KERNEL PERF_RECORD_MISC_KERNEL
#define TEXT 0xffffffff81000000
#define MODULE 0xffffffffc0000000

enum {
	CPU_EVENT,
	WAIT_EVENT
};

struct bench {
	struct converter *converter;
	struct perf_decoder decoder;
	struct profile *profile;
	GByteArray *body;
	GStringChunk *paths;
	int pinned_files, pinned_processes, objects_added;
	int jit_fd; // or -1
};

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

static void turn_page(struct bench *bench)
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

static void set_up(struct bench *bench, const void *unused)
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

static void tear_down(struct bench *bench, const void *unused)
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

#define PUT(bench, type, ...)                                                                      \
	g_byte_array_append((bench)->body, (const uint8_t *)(type[]){ __VA_ARGS__ },               \
			    sizeof((type[]){ __VA_ARGS__ }))

static void put_name(struct bench *bench, const char *name)
{
	char padded[32] = "";
	g_strlcpy(padded, name, sizeof(padded));
	g_byte_array_append(bench->body, (const uint8_t *)padded, sizeof(padded));
}

static void send_body(struct bench *bench, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { type, misc, sizeof(header) + bench->body->len };
	g_byte_array_prepend(bench->body, (const uint8_t *)&header, sizeof(header));
	g_autoptr(GBytes) bytes = g_bytes_new(bench->body->data, bench->body->len);
	perf_decoder_add_records(&bench->decoder, bytes);
	g_byte_array_set_size(bench->body, 0);
}

/** Ends a record other than a sample. Times are microseconds since the start. */
static void send_record(struct bench *bench, uint32_t type, uint16_t misc, int pid, uint64_t time)
{
	PUT(bench, uint32_t, pid, pid);
	PUT(bench, uint64_t, START + time * US, 100);
	send_body(bench, type, misc);
}

static void send_chain(struct bench *bench, int event, int pid, uint64_t time, uint16_t mode,
		       uint64_t leaf, uint64_t caller)
{
	PUT(bench, uint64_t, 100 + event);
	PUT(bench, uint32_t, pid, pid);
	PUT(bench, uint64_t, START + time * US + 1, 2, leaf, caller);
	send_body(bench, PERF_RECORD_SAMPLE, mode);
}

static void send_sample(struct bench *bench, int pid, uint64_t time, uint64_t address)
{
	send_chain(bench, CPU_EVENT, pid, time, address >> 63 ? KERNEL : USER, address, 0);
}

static void send_mapping(struct bench *bench, int pid, uint64_t time, struct range where,
			 const char *path)
{
	PUT(bench, uint32_t, pid, pid);
	PUT(bench, uint64_t, where.start, where.end - where.start, where.offset);
	put_name(bench, path);
	send_record(bench, PERF_RECORD_MMAP, pid < 0 ? KERNEL : USER, pid, time);
}

static void send_task(struct bench *bench, uint32_t type, int pid, int tid, uint64_t time)
{
	PUT(bench, uint32_t, pid, 1, tid, 1);
	PUT(bench, uint64_t, START + time * US);
	send_record(bench, type, 0, pid, time);
}

static void send_name(struct bench *bench, int pid, uint64_t time, const char *name, uint16_t misc)
{
	PUT(bench, uint32_t, pid, pid);
	put_name(bench, name);
	send_record(bench, PERF_RECORD_COMM, misc, pid, time);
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

static void describe_stack(GString *text, const struct profile *profile, uint32_t stack)
{
	for (; stack; stack = profile_stack(profile, stack)->parent) {
		const struct frame *frame =
			profile_frame(profile, profile_stack(profile, stack)->frame);
		const char *path =
			profile_string(profile, profile_object(profile, frame->object)->path);
		uint32_t name = profile_symbol(profile, symbol_of(profile, frame))->name;
		if (!frame->object)
			g_string_append(text, frame->kind == FRAME_UNKNOWN ? " ?" : " failed");
		else if (g_str_equal(path, "[jit]"))
			g_string_append_printf(text, " jit");
		else
			g_string_append_printf(text, " %s+%" PRIx64, path, frame->offset);
		if (name)
			g_string_append_printf(text, ":%s", profile_string(profile, name));
	}
}

/** Each sample is "TIME[+DURATION*COUNT] THREAD FRAME...|", innermost first. */
static void expect(struct bench *bench, const char *wanted)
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

static void finish(struct bench *bench, const char *wanted)
{
	converter_finish(bench->converter, 0);
	expect(bench, wanted);
}

static void test_order(struct bench *bench, const void *unused)
{
	send_sample(bench, 1, 30, 0x2010);
	send_sample(bench, 1, 31, 0x3010);
	send_sample(bench, 1, 10, 0x2010);
	send_mapping(bench, 1, 20, (struct range){ 0x2000, 0x3000, 0x500 }, "/lib");
	g_assert_cmpint(bench->pinned_files, ==, 2);
	converter_advance(bench->converter, START + 15 * US);
	expect(bench, "10 init /init+1010|");
	finish(bench, "10 init /init+1010|30 init /lib+510|31 init /init+2010|");
}

/** Its records are single addresses. */
static void decode_address(struct decoder *decoder, const struct packed_record *record,
			   struct task_event *event, struct trace *trace)
{
	static const struct event_value value = { CPU_EVENT, 1 };
	*event = (struct task_event){
		TASK_SAMPLE, 1, 1, 0, record->time, .sample = { &value, 1, .cut_length = 10 }
	};
	trace_add(trace, *(const uint64_t *)record->bytes, REALM_USER, false);
}

static void test_second_decoder(struct bench *bench, const void *unused)
{
	static const uint64_t address = 0x2010;
	struct decoder decoder = { decode_address };
	g_autoptr(GBytes) owner = g_bytes_new_static(&address, sizeof(address));
	for (uint64_t time = START + 10 * US; time <= START + 30 * US; time += 20 * US)
		converter_add_record(bench->converter,
				     &(struct packed_record){ &decoder, (const uint8_t *)&address,
							      owner, time, sizeof(address) },
				     &(struct task_event){ TASK_SAMPLE, .time = time });
	send_mapping(bench, 1, 20, (struct range){ 0x2000, 0x3000, 0x500 }, "/lib");
	finish(bench, "10 init /init+1010|30 init /lib+510|");
}

static void test_fork_and_exec(struct bench *bench, const void *unused)
{
	send_task(bench, PERF_RECORD_FORK, 2, 2, 1);
	send_mapping(bench, 1, 2, (struct range){ 0x1000, 0x2000 }, "/later");
	send_sample(bench, 2, 3, 0x1010);
	send_name(bench, 2, 4, "cc", PERF_RECORD_MISC_COMM_EXEC);
	send_sample(bench, 2, 5, 0x1010);
	send_mapping(bench, 2, 6, (struct range){ 0x1000, 0x2000 }, "/cc");
	send_name(bench, 2, 7, "worker", 0);
	send_task(bench, PERF_RECORD_EXIT, 2, 2, 8);
	send_sample(bench, 2, 9, 0x1010);
	send_task(bench, PERF_RECORD_FORK, 2, 2, 10);
	send_sample(bench, 2, 11, 0x1010);
	finish(bench, "3 init /init+10|5 cc ?|9 worker /cc+10|11 init /later+10|");
	g_assert_cmpuint(profile_len(bench->profile, TABLE_PROCESS), ==, 1 + 3);
	const struct process *compiler = profile_process(bench->profile, 2);
	g_assert_cmpuint(compiler->generation, ==, 1);
	g_assert_cmpuint(compiler->executable, !=, 0);
}

static void test_process_outlives_main_thread(struct bench *bench, const void *unused)
{
	send_task(bench, PERF_RECORD_FORK, 1, 5, 1);
	send_task(bench, PERF_RECORD_EXIT, 1, 1, 2);
	converter_advance(bench->converter, START + 9000000 * (uint64_t)US);
	send_sample(bench, 1, 9000001, 0x1010);
	finish(bench, "9000001 init /init+10|");
}

static void test_stray_return_address(struct bench *bench, const void *unused)
{
	send_chain(bench, CPU_EVENT, 1, 1, USER, 0x1010, 0x5ec2e7);
	finish(bench, "1 init /init+10 failed|");
}

static void test_path_of_any_bytes(struct bench *bench, const void *unused)
{
	send_mapping(bench, 1, 1, (struct range){ 0x1000, 0x2000 }, "/jit-\xf0");
	send_sample(bench, 1, 2, 0x1010);
	finish(bench, "2 init /jit-\xf0+10|");
}

static void test_churn(struct bench *bench, const void *unused)
{
	for (int pid = 2; pid < 5000; pid++) {
		g_autofree char *path = g_strdup_printf("/program%d", pid);
		send_task(bench, PERF_RECORD_FORK, pid, pid, pid);
		send_name(bench, pid, pid, "brief", PERF_RECORD_MISC_COMM_EXEC);
		send_mapping(bench, pid, pid, (struct range){ 0x1000, 0x2000 }, path);
		send_task(bench, PERF_RECORD_EXIT, pid, pid, pid);
		converter_advance(bench->converter, START + pid * US);
		g_assert_cmpint(bench->pinned_processes, <, 200);
		g_assert_cmpint(bench->pinned_files, <, 200 + LIMIT_IDLE_FILES);
	}
	g_assert_cmpint(bench->objects_added, ==, 0);
	send_task(bench, PERF_RECORD_FORK, 9999, 9999, 9999);
	send_mapping(bench, 9999, 9999, (struct range){ 0x1000, 0x2000 }, "/still-queued");
}

static void test_fresh_profile(struct bench *bench, const void *unused)
{
	for (int page = 1; page <= 2; page++) {
		send_sample(bench, 1, 5, 0x1010);
		send_sample(bench, 1, 5, 0x1020);
		finish(bench, "5 init /init+10|5 init /init+20|");
		g_assert_cmpint(bench->objects_added, ==, page);
		turn_page(bench);
	}
}

static void set_kallsyms(struct bench *bench)
{
	static const char text[] = "ffffffff81000000 T _text\n"
				   "ffffffff81000000 T _stext\n"
				   "ffffffff81000100 T schedule\n"
				   "ffffffff81000200 t never_sampled\n"
				   "ffffffff81000300 T _etext\n"
				   "ffffffffc0000040 t ram_write\t[ram_disk]\n"
				   "ffffffffc0000080 t ram_exit\t[ram_disk]\n"
				   "ffffffffc0000080 t cleanup_module\t[ram_disk]\n"
				   "ffffffffc0002000 t bpf_prog_old\t[bpf]\n";
	g_autoptr(GBytes) bytes = g_bytes_new_static(text, sizeof(text) - 1);
	converter_set_kallsyms(bench->converter, bytes);
}

static void send_kernel_symbol(struct bench *bench, uint64_t time, uint16_t flags)
{
	PUT(bench, uint64_t, MODULE + 0x2000);
	PUT(bench, uint32_t, 0x100);
	PUT(bench, uint16_t, PERF_RECORD_KSYMBOL_TYPE_BPF, flags);
	put_name(bench, "bpf_prog_new");
	send_record(bench, PERF_RECORD_KSYMBOL, 0, 1, time);
}

static bool has_remark(const struct bench *bench, const char *part)
{
	const struct profile *profile = bench->profile;
	profile_for_each(profile, TABLE_REMARK, id)
		if (strstr(profile_string(profile, profile_remark(profile, id)->text), part))
			return true;
	return false;
}

static void test_kernel(struct bench *bench, const void *unused)
{
	set_kallsyms(bench);
	converter_add_mapping(bench->converter, &(struct mapping){ OBJECT_KERNEL, .path = "k" });
	send_mapping(bench, -1, 0, (struct range){ MODULE, MODULE + 0x1000 }, "/ram-disk.ko");
	send_chain(bench, CPU_EVENT, 1, 1, KERNEL, MODULE + 0x48, TEXT + 0x200);
	send_sample(bench, 1, 2, MODULE + 0x2008);
	send_kernel_symbol(bench, 3, 0);
	send_sample(bench, 1, 4, MODULE + 0x2008);
	send_kernel_symbol(bench, 5, PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
	send_sample(bench, 1, 6, MODULE + 0x2008);
	send_sample(bench, 1, 7, TEXT + 0x400);
	send_sample(bench, 1, 7, MODULE + 0x100);
	send_mapping(bench, -1, 8, (struct range){ MODULE, MODULE + 0x1000 }, "/other.ko");
	send_sample(bench, 1, 9, MODULE + 0x48);
	finish(bench, "1 init /ram-disk.ko+48:ram_write k+200:schedule|"
		      "2 init bpf_prog_old or another program+8:bpf_prog_old or another program|"
		      "4 init bpf_prog_new+8:bpf_prog_new|"
		      "6 init ?|7 init ?|7 init /ram-disk.ko+100|9 init /other.ko+48|");
	g_assert_cmpuint(profile_len(bench->profile, TABLE_SYMBOL), ==, 1 + 4);
}

static void test_kernel_names_at_one_address(struct bench *bench, const void *unused)
{
	static const char text[] = "ffffffff81000000 T _stext\n"
				   "ffffffff81000100 T zone_on\n"
				   "ffffffff81000100 T zone_off\n"
				   "ffffffff81000200 T __ia32_sys_sync\n"
				   "ffffffff81000200 T __x64_sys_sync\n"
				   "ffffffff81000300 T __memset\n"
				   "ffffffff81000300 T memset\n"
				   "ffffffff81000400 T _etext\n";
	g_autoptr(GBytes) bytes = g_bytes_new_static(text, sizeof(text) - 1);
	converter_set_kallsyms(bench->converter, bytes);
	converter_add_mapping(bench->converter, &(struct mapping){ OBJECT_KERNEL, .path = "k" });
	for (uint64_t i = 1; i <= 3; i++)
		send_sample(bench, 1, i, TEXT + 0x100 * i);
	finish(bench, "1 init k+100:zone_off or zone_on|2 init k+200:__x64_sys_sync|"
		      "3 init k+300:memset|");
}

static void test_unloaded_module(struct bench *bench, const void *unused)
{
	set_kallsyms(bench);
	send_mapping(bench, -1, 0, (struct range){ MODULE, MODULE + 0x1000 }, "/ram-disk.ko");
	send_kernel_symbol(bench, 0, 0);
	send_sample(bench, 1, 1, MODULE + 0x48);
	converter_advance(bench->converter, START + 2 * US);
	converter_forget_modules(bench->converter);
	send_sample(bench, 1, 3, MODULE + 0x48);
	send_sample(bench, 1, 4, MODULE + 0x2008);
	finish(bench, "1 init /ram-disk.ko+48:ram_write|3 init ?|"
		      "4 init bpf_prog_new+8:bpf_prog_new|");
}

static void test_module_of_unknown_age_and_its_stubs(struct bench *bench, const void *unused)
{
	set_kallsyms(bench);
	converter_add_mapping(bench->converter,
			      &(struct mapping){ OBJECT_MODULE, .start = MODULE, .size = 0x1000,
						 .time = START + 5 * US, .path = "[ram_disk]",
						 .stubs = MODULE + 0x60 });
	send_sample(bench, 1, 4, MODULE + 0x48);
	send_sample(bench, 1, 6, MODULE + 0x48);
	send_sample(bench, 1, 7, MODULE + 0x68);
	finish(bench, "4 init ?|6 init [ram_disk]+48:ram_write|7 init [ram_disk]+68|");
}

static void send_loss(struct bench *bench, int event, uint64_t time)
{
	PUT(bench, uint64_t, 100 + event, 7);
	send_record(bench, PERF_RECORD_LOST, 0, 1, time);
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

#define KERNEL_MARK ((uint64_t)PERF_CONTEXT_KERNEL)

static void send_deferring_sample(struct bench *bench, uint64_t time, uint64_t cookie)
{
	PUT(bench, uint64_t, 100 + CPU_EVENT);
	PUT(bench, uint32_t, 1, 1);
	PUT(bench, uint64_t, START + time * US, 4, KERNEL_MARK, TEXT + 0x108, (uint64_t)-640,
	    cookie);
	send_body(bench, PERF_RECORD_SAMPLE, KERNEL);
}

static void test_deferred_chains(struct bench *bench, const void *unused)
{
	set_kallsyms(bench);
	converter_add_mapping(bench->converter, &(struct mapping){ OBJECT_KERNEL, .path = "k" });
	send_deferring_sample(bench, 1, 70); // its chain never comes
	send_deferring_sample(bench, 2, 71);
	send_deferring_sample(bench, 3, 71);
	PUT(bench, uint64_t, 71, 2, 0x1010, 0x1020);
	send_record(bench, 22, USER, 1, 4);
	send_deferring_sample(bench, 5, 72);
	finish(bench, "1 init k+108:schedule failed|2 init k+108:schedule /init+10 /init+20|"
		      "3 init k+108:schedule /init+10 /init+20|5 init k+108:schedule failed|");
	g_assert_cmpuint(bench->decoder.unknown, ==, 0);
}

static void test_kernel_of_another_boot(struct bench *bench, const void *unused)
{
	uint64_t text = TEXT + 0x600000;
	set_kallsyms(bench);
	send_mapping(bench, -1, 0, (struct range){ text, text + 0x300, text },
		     KERNEL_MAPPING_PREFIX "_text");
	send_mapping(bench, -1, 0, (struct range){ MODULE, MODULE + 0x800000 }, "[ram_disk]");
	send_sample(bench, 1, 1, text + 0x108);
	send_sample(bench, 1, 2, MODULE + 0x600048);
	finish(bench, "1 init [kernel.kallsyms]_text+108:schedule|2 init [ram_disk]+600048|");
}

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
	send_switch_out(bench, 49, 0, 0); // not sampled, so it goes to one of its length
	send_record(bench, PERF_RECORD_SWITCH, 0, 1, 60);
	send_switch_out(bench, 70, 0x1030, 0); // its end was lost
	send_sample(bench, 1, 80, 0x1040);
	finish(bench, "10+10*1 init /init+10|80 init /init+40|50+10*1 init /init+10|");
}

// One place has many waits of 20 us and one a few of 500 us, and a fifth of them is sampled.
static void test_bursts_of_sampled_waits(struct bench *bench, const void *unused)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int64_t truth[2] = { 0 }, told[2] = { 0 };
	for (uint64_t i = 0, time = 10; i < 5000; i++) {
		bool is_slow = g_rand_int_range(random, 0, 20) == 0;
		uint64_t length = is_slow ? 500 : 20;
		send_switch_out(bench, time, i % 500 < 100 ? 0x1010 + is_slow : 0, 0);
		time += length + (i % 500 >= 100); // the switch comes a moment after its sample
		send_record(bench, PERF_RECORD_SWITCH, 0, 1, time);
		truth[is_slow] += (int64_t)length * US;
		time += 5;
	}
	converter_finish(bench->converter, 0);
	const struct profile *profile = bench->profile;
	struct sample_reader reader;
	for (sample_reader_init(&reader, &profile->samples); sample_reader_next(&reader);) {
		uint32_t frame = profile_stack(profile, reader.sample.stack)->frame;
		g_assert_cmpuint(profile_frame(profile, frame)->offset & ~1U, ==, 0x10);
		told[profile_frame(profile, frame)->offset & 1] += reader.sample.values[0];
	}
	g_assert_cmpint(ABS(told[0] - truth[0]), <, US);
	g_assert_cmpint(ABS(told[1] - truth[1]), <, US);
	g_assert_cmpuint(profile->samples.len, <, 1010);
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

#define ADD(name)                                                                                  \
	g_test_add("/converter/" #name, struct bench, NULL, set_up, test_##name, tear_down)

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	cap_memory_and_time();
	ADD(order);
	ADD(second_decoder);
	ADD(fork_and_exec);
	ADD(process_outlives_main_thread);
	ADD(stray_return_address);
	ADD(path_of_any_bytes);
	ADD(churn);
	ADD(fresh_profile);
	ADD(kernel);
	ADD(kernel_names_at_one_address);
	ADD(unloaded_module);
	ADD(kernel_of_another_boot);
	ADD(module_of_unknown_age_and_its_stubs);
	ADD(lost_mappings);
	ADD(deferred_chains);
	ADD(wait_across_a_loss);
	ADD(junk_for_a_script_name);
	ADD(waits);
	ADD(bursts_of_sampled_waits);
	ADD(endless_wait);
	ADD(gaps);
	ADD(perf_map);
	ADD(late_jitdump);
	ADD(replacement_told_late);
	ADD(too_many_awaiting_names);
	return g_test_run();
}
