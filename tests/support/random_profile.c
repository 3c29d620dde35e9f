#include "tests/support/random_profile.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "archive/container/reader.h"
#include "archive/container/writer.h"
#include "archive/model/columns.h"
#include "base/os/file.h"
#include "base/quantity.h"
#include "base/text.h"

struct maker {
	struct profile *profile;
	GRand *random;
};

static uint32_t below(struct maker *maker, uint32_t bound)
{
	return g_rand_int_range(maker->random, 0, bound);
}

static uint32_t any(struct maker *maker, enum table_id table)
{
	return 1 + below(maker, profile_len(maker->profile, table) - 1);
}

static uint32_t any_or_none(struct maker *maker, enum table_id table)
{
	return below(maker, profile_len(maker->profile, table));
}

static uint32_t text(struct maker *maker, const char *bytes)
{
	return profile_add_string(maker->profile, bytes);
}

static uint32_t name(struct maker *maker, const char *stem)
{
	static const char *const oddities[] = {
		"",	    "",		"",	 "",	   "<a href=\"x\">&amp;",
		"\033[31m", "\xff\xfe", ";x\ny", " é日本", "'=1,",
	};
	g_autofree char *bytes = g_strdup_printf("%s%u", stem, below(maker, 20));
	g_autofree char *odd =
		g_strconcat(bytes, oddities[below(maker, G_N_ELEMENTS(oddities))], NULL);
	return text(maker, odd);
}

// Each field is a statement of its own: the order within an initializer is the compiler's choice,
// and a seed must give the same profile everywhere.
static void add_source(struct maker *maker, int index)
{
	struct profile *profile = maker->profile;
	struct source source = { .start_time = (1700000000000LL + index * 500) * MILLISECOND,
				 .nr_cpus = 4,
				 .cpu_mhz = 2000 };
	source.host = name(maker, "host");
	source.architecture = text(maker, "x86_64");
	source.kernel = text(maker, "6.1.0");
	source.cpu_model = name(maker, "model");
	source.tool = text(maker, "generator");
	source.target = name(maker, "target");
	source.labels = profile_push_label(profile, 0, "release", index ? "2" : "1");
	source.attributes = profile_push_label(profile, 0, "origin", "test");
	uint32_t id = profile_add_source(profile, &source);
	profile_add_span(profile, &(struct span){ 0, 2000 * MILLISECOND, id });
	profile_add_remark(profile, &(struct remark){ id, name(maker, "remark") });

	struct series series = {
		.frequency = 999, .source = id, .shape = SHAPE_STACKS, .nr_values = 1
	};
	series.name = text(maker, "cpu-clock");
	series.config = text(maker, "type=1,config=0");
	series.values[0].unit = text(maker, "nanoseconds");
	profile_add_series(profile, &series);
	series = (struct series){ .period = 1,
				  .source = id,
				  .attributes = source.attributes,
				  .shape = SHAPE_ARCS,
				  .flags = SERIES_EXACT,
				  .nr_values = 2 };
	series.values[0].name = text(maker, "allocations");
	series.values[1].name = text(maker, "allocated");
	series.values[1].unit = text(maker, "bytes");
	profile_add_series(profile, &series);
	profile_add_gap(profile, &(struct gap){ 5, 10, 3, id, any(maker, TABLE_SERIES), GAP_LOST });
	profile_add_audit(profile, &(struct audit){ 5, 10, 9, 8, 7, -6, 4, 3, 2, .series = 1 });
}

static void add_object(struct maker *maker, enum object_kind kind)
{
	struct profile *profile = maker->profile;
	struct object object = { kind, name(maker, "/lib/object") };
	object.build_id = kind % 2 ? text(maker, "00ff10") : 0;
	object.instance = kind % 2 ? 0 : name(maker, "instance");
	uint32_t id = profile_add_object(profile, &object);
	profile_add_load_segment(profile, &(struct load_segment){ 0x1000, 0x9000, 0x401000, id });
	profile_add_verdict(profile, &(struct verdict){ 1600000000, id, (enum verdict_kind)kind,
							name(maker, "reason"), 62 });
	uint32_t file = name(maker, "src/file");
	const char *content = profile_string(profile, file);
	g_autoptr(GBytes) bytes = g_bytes_new(content, kind == OBJECT_JIT ? 0 : strlen(content));
	profile_add_link(profile,
			 &(struct link){ id, ROLE_SOURCE, blob_add_bytes(profile, bytes), file });
	profile_add_checksum(profile,
			     &(struct checksum){ id, file, text(maker, "0123456789abcdef") });
}

static void add_frame(struct maker *maker)
{
	struct profile *profile = maker->profile;
	struct function function = { name(maker, "function"), .line = 10 };
	function.linkage_name = name(maker, "linkage");
	function.file = name(maker, "src/file");
	struct location location = { profile_add_function(profile, &function), function.file };
	location.line = below(maker, 100);
	location.inlined_into = below(maker, 3) ? 0 : any_or_none(maker, TABLE_LOCATION);

	struct frame frame = { .kind = FRAME_EXACT + below(maker, 3) };
	frame.object = any(maker, TABLE_OBJECT);
	if (frame.kind != FRAME_NAMED)
		frame.offset = below(maker, 9) ? 0x1001 + below(maker, 0x8000) : UINT64_MAX - 8;
	if (frame.kind == FRAME_NAMED || below(maker, 5)) {
		frame.location = profile_add_location(profile, &location);
		frame.symbol = profile_add_symbol(
			profile,
			&(struct symbol){ frame.offset - 1, 4, frame.object, function.name });
	}
	profile_add_frame(profile, &frame);
}

static void add_thread(struct maker *maker, int index)
{
	struct process process = { 1000 + index, any(maker, TABLE_SOURCE), index - 1, 1, 7,
				   index % 2 };
	process.name = name(maker, "process");
	process.executable = any_or_none(maker, TABLE_OBJECT);
	process.cgroup = name(maker, "/group");
	process.arguments = name(maker, "arguments");
	struct thread thread = { index, profile_add_process(maker->profile, &process), index - 1,
				 2 };
	thread.name = name(maker, "thread");
	profile_add_thread(maker->profile, &thread);
}

static void add_arc_and_counter(struct maker *maker, int index)
{
	struct arc arc = { 3,
			   2,
			   100,
			   .series = 2,
			   .value_index = index % 2,
			   .cpu = index - 1,
			   .has = ARC_HAS_CALLS | ARC_HAS_COST };
	arc.caller = any(maker, TABLE_FRAME);
	arc.callee = any(maker, TABLE_FRAME);
	arc.thread = any_or_none(maker, TABLE_THREAD);
	arc.labels = any_or_none(maker, TABLE_LABEL);
	profile_add_arc(maker->profile, &arc);
	profile_add_counter(maker->profile, &(struct counter){ index, 50, -index, 50, 25, 1,
							       arc.thread, index - 1 });
}

static void add_sample(struct maker *maker, unsigned index)
{
	struct profile *profile = maker->profile;
	int64_t values[] = { 1 + below(maker, 1000), 0 };
	values[1] = below(maker, 5000);
	struct sample sample = { any(maker, TABLE_SERIES), .values = values };
	if (profile_series(profile, sample.series)->shape == SHAPE_STACKS) {
		sample.stack = any_or_none(maker, TABLE_STACK);
		sample.has = SAMPLE_HAS_TIME | SAMPLE_HAS_CPU;
	} else {
		sample.stack = profile_push_frame(profile, 0, any(maker, TABLE_FRAME));
		sample.has = below(maker, 8);
	}
	sample.thread = any_or_none(maker, TABLE_THREAD);
	sample.labels = below(maker, 4) ? 0
					: profile_push_label(profile, 0, "kind",
							     index % 2 ? "odd" : "even");
	sample.cpu = sample.has & SAMPLE_HAS_CPU ? below(maker, 4) : 0;
	sample.time = sample.has & SAMPLE_HAS_TIME ? index * MILLISECOND : 0;
	sample.duration = sample.has & SAMPLE_HAS_DURATION ? below(maker, 999) : 0;
	sample.count = below(maker, 4) ? 1 : 1 + below(maker, 300);
	profile_add_sample(profile, &sample);
}

struct profile *random_profile(uint32_t seed, unsigned nr_samples)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct profile *profile = profile_new();
	struct maker maker = { profile, random };
	for (int i = 0; i < 2; i++)
		add_source(&maker, i);
	for (enum object_kind kind = OBJECT_FILE; kind <= OBJECT_ANONYMOUS; kind++)
		add_object(&maker, kind);
	for (int i = 0; i < 30; i++)
		add_frame(&maker);
	for (int i = 0; i < 4; i++) {
		add_thread(&maker, i);
		add_arc_and_counter(&maker, i);
	}
	uint32_t nr_frames = profile_len(profile, TABLE_FRAME);
	for (enum frame_kind kind = FRAME_UNKNOWN; kind <= FRAME_UNWIND_FAILED; kind++)
		profile_push_frame(profile, 0,
				   profile_add_frame(profile, &(struct frame){ .kind = kind }));
	for (int i = 0; i < 60; i++) {
		uint32_t parent = any_or_none(&maker, TABLE_STACK);
		profile_push_frame(profile, parent, 1 + below(&maker, nr_frames - 1));
	}
	for (unsigned i = 0; i < nr_samples; i++)
		add_sample(&maker, i);
	return profile;
}

static void dump_rows(const struct profile *profile, enum table_id table, GString *dump)
{
	const struct table_layout *layout = table_layout(table);
	profile_for_each(profile, table, id) {
		g_string_append_printf(dump, "%s %u:", layout->name, id);
		for (uint32_t i = 0; i < layout->nr_columns; i++) {
			uint64_t value = column_get(&layout->columns[i],
						    table_row(&profile->tables[table], id));
			if (value)
				g_string_append_printf(dump, " %u=%" PRIu64, layout->columns[i].tag,
						       value);
		}
		g_string_append_c(dump, '\n');
	}
}

char *profile_dump(const struct profile *profile)
{
	GString *dump = g_string_new(NULL);
	for (uint32_t id = 1; id < profile->strings->len; id++) {
		g_autofree char *clean = text_clean(profile_string(profile, id));
		g_string_append_printf(dump, "string %u: %s\n", id, clean);
	}
	for (enum table_id table = 0; table < NR_TABLES; table++)
		dump_rows(profile, table, dump);
	profile_for_each(profile, TABLE_BLOB, id)
		g_string_append_printf(dump, "file %u: %s\n", id,
				       blob_verify(profile, id, NULL) ? "sound" : "unsound");
	struct sample_reader reader;
	for (sample_reader_init(&reader, &profile->samples); sample_reader_next(&reader);) {
		const struct sample *s = &reader.sample;
		g_string_append_printf(dump,
				       "sample: %u %u %u %u %u %u %" PRId64 " %" PRId64 " %" PRId64,
				       s->series, s->stack, s->thread, s->labels, s->has, s->cpu,
				       s->time, s->duration, s->count);
		for (uint32_t i = 0; i < reader.nr_values; i++)
			g_string_append_printf(dump, " %" PRId64, s->values[i]);
		g_string_append_c(dump, '\n');
	}
	return g_string_free(dump, false);
}

GBytes *profile_to_archive(const struct profile *profile)
{
	AUTO_CLOSE int fd = memfd_create("archive", 0);
	g_autoptr(GError) error = NULL;
	g_autoptr(ContainerWriter) writer = container_writer_new(dup(fd), "archive", &error);
	if (!container_writer_add_profile(writer, profile, NULL, &error) ||
	    !container_writer_finish(writer, &error))
		g_error("%s", error->message);
	g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, false, NULL);
	return g_mapped_file_get_bytes(mapped);
}

struct profile *profile_from_archive(const void *data, size_t size, GError **error)
{
	AUTO_CLOSE int fd = memfd_create("archive", 0);
	g_assert_true(fd_write_all(fd, data, size));
	g_autoptr(Input) input = input_open_fd(fd, "archive", error);
	g_autoptr(Profile) profile = profile_new();
	return input && container_load(profile, input, NULL, NULL, error)
		       ? g_steal_pointer(&profile)
		       : NULL;
}
