// Writes made-up archives, for tests and benchmarks.
//   generate random SEED SAMPLES ARCHIVE     every table, with hostile names
//   generate service SAMPLES THREADS OBJECTS ARCHIVE     a large, busy program
//   generate script ARCHIVE                  the samples that standard input lists
//   generate dump ARCHIVE                    prints every row
#include <stdio.h>
#include <stdlib.h>

#include "archive/container/writer.h"
#include "base/quantity.h"
#include "formats/in/import.h"
#include "tests/support/random_profile.h"

#define FUNCTIONS_PER_OBJECT 100
#define SAMPLES_PER_STACK 20
#define NEW_FRAMES_PER_STACK 3
#define MAX_DEPTH 60
#define PERIOD 1001001

static uint32_t add_text(struct profile *profile, const char *stem, unsigned number)
{
	g_autofree char *text = g_strdup_printf("%s%u", stem, number);
	return profile_add_string(profile, text);
}

static void add_code(struct profile *profile, unsigned nr_objects)
{
	for (unsigned i = 0; i < nr_objects * FUNCTIONS_PER_OBJECT; i++) {
		unsigned number = i / FUNCTIONS_PER_OBJECT;
		struct object object = { OBJECT_FILE,
					 add_text(profile, "/usr/lib/library", number) };
		struct function function = { add_text(profile, "function", i), .line = 1 };
		function.file = add_text(profile, "src/file", i / 10);
		struct location location = { profile_add_function(profile, &function),
					     function.file, 2 + i % 10 * 20 };
		profile_add_frame(profile,
				  &(struct frame){ 64ULL * i, profile_add_object(profile, &object),
						   FRAME_EXACT,
						   profile_add_location(profile, &location) });
	}
}

// A few ids are chosen often, and most seldom, as in real profiles.
static uint32_t skewed(GRand *random, uint32_t bound)
{
	double fraction = g_rand_double(random);
	return fraction * fraction * fraction * bound;
}

static GArray *add_stacks(struct profile *profile, GRand *random, unsigned count)
{
	GArray *leaves = g_array_new(false, false, sizeof(uint32_t));
	g_autofree uint8_t *depths = g_new0(uint8_t, count * NEW_FRAMES_PER_STACK + 1);
	while (leaves->len < count) {
		uint32_t stack = g_rand_int_range(random, 0, profile_len(profile, TABLE_STACK));
		for (int i = 0; i < NEW_FRAMES_PER_STACK && depths[stack] < MAX_DEPTH; i++) {
			uint32_t frame = 1 + skewed(random, profile_len(profile, TABLE_FRAME) - 1);
			uint32_t child = profile_push_frame(profile, stack, frame);
			depths[child] = depths[stack] + 1;
			stack = child;
		}
		g_array_append_val(leaves, stack);
	}
	return leaves;
}

static struct profile *service_profile(unsigned nr_samples, unsigned nr_threads,
				       unsigned nr_objects)
{
	struct profile *profile = profile_new();
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct source source = { 1700000000LL * 1000000000,
				 profile_add_string(profile, "generated") };
	struct series series = { .frequency = 999,
				 .source = profile_add_source(profile, &source),
				 .name = profile_add_string(profile, "cpu-clock"),
				 .shape = SHAPE_STACKS,
				 .nr_values = 1 };
	series.values[0].unit = profile_add_string(profile, "nanoseconds");
	profile_add_series(profile, &series);
	add_code(profile, nr_objects);
	for (unsigned i = 0; i < nr_threads; i++) {
		struct process process = { .source = 1,
					   .pid = 1 + i / 100,
					   .name = add_text(profile, "service", i / 1000),
					   .executable = 1 };
		profile_add_thread(profile,
				   &(struct thread){ 0, profile_add_process(profile, &process),
						     1000 + i, 0, process.name });
	}
	g_autoptr(GArray) leaves = add_stacks(profile, random, nr_samples / SAMPLES_PER_STACK + 1);
	for (unsigned i = 0; i < nr_samples; i++) {
		struct sample sample = { 1,
					 g_array_index(leaves, uint32_t,
						       skewed(random, leaves->len)),
					 .has = SAMPLE_HAS_TIME | SAMPLE_HAS_CPU,
					 .cpu = i % 64,
					 .time = i * 16000LL,
					 .count = 1,
					 .values = &(int64_t){ PERIOD } };
		sample.thread = 1 + g_rand_int_range(random, 0, nr_threads);
		profile_add_sample(profile, &sample);
	}
	return profile;
}

static uint32_t add_script_stack(struct profile *profile, const char *text)
{
	g_auto(GStrv) frames = g_strsplit(text, ";", -1);
	uint32_t stack = 0;
	for (char **frame = frames; *frame; frame++) {
		g_auto(GStrv) parts = g_strsplit(*frame, ":", 3);
		g_assert_cmpuint(g_strv_length(parts), ==, 3);
		struct object object = { OBJECT_FILE, profile_add_string(profile, parts[0]) };
		struct function function = { .file = profile_add_string(profile, parts[1]) };
		function.name = profile_add_string(profile, parts[2]);
		struct location location = { profile_add_function(profile, &function),
					     function.file, 1 };
		struct frame row = { .object = profile_add_object(profile, &object),
				     .kind = FRAME_EXACT };
		row.offset = 64ULL * location.function;
		row.symbol = profile_add_symbol(
			profile, &(struct symbol){ row.offset, 16, row.object, function.name });
		row.location = profile_add_location(profile, &location);
		stack = profile_push_frame(profile, stack, profile_add_frame(profile, &row));
	}
	return stack;
}

// A line is "EVENT UNIT OBJECT:FILE:FUNCTION;... COUNT WEIGHT MILLISECOND". The recording lasts 30
// s. Samples of "off-cpu" last as long as they weigh, and a line of "lost" is a gap of that length.
// Lines of "span" say what was recorded instead of those 30 s. A line of "host" begins another
// recording, whose host and label `site` are its second word.
static struct profile *script_profile(void)
{
	struct profile *profile = profile_new();
	uint32_t source = profile_add_source(profile, &(struct source){ 1700000000 * SECOND });
	g_autoptr(GIOChannel) input = g_io_channel_unix_new(0);
	for (char *line;
	     g_io_channel_read_line(input, &line, NULL, NULL, NULL) == G_IO_STATUS_NORMAL;
	     g_free(line)) {
		g_auto(GStrv) words = g_strsplit(line, " ", -1);
		g_assert_cmpuint(g_strv_length(words), ==, 6);
		int64_t count = atoll(words[3]), weight = atoll(words[4]),
			time = atoll(words[5]) * 1000000;
		if (g_str_equal(words[0], "host")) {
			struct source row = *profile_source(profile, source);
			row.host = profile_add_string(profile, words[1]);
			row.labels = profile_add_label(
				profile,
				&(struct label){ .key = profile_add_string(profile, "site"),
						 .value = row.host });
			source = profile_add_source(profile, &row);
			continue;
		}
		if (g_str_equal(words[0], "span")) {
			profile_add_span(profile, &(struct span){ time, weight, source });
			continue;
		}
		if (g_str_equal(words[0], "lost")) {
			profile_add_gap(profile,
					&(struct gap){ time, weight, count, source, 0, GAP_LOST });
			continue;
		}
		bool lasts = g_str_equal(words[0], "off-cpu");
		struct series series = { .source = source,
					 .shape = SHAPE_STACKS,
					 .flags = lasts ? SERIES_INTERVAL : 0,
					 .nr_values = 1 };
		series.name = profile_add_string(profile, words[0]);
		series.values[0].unit = profile_add_string(profile, words[1]);
		struct sample sample = { profile_add_series(profile, &series),
					 .has = SAMPLE_HAS_TIME | (lasts ? SAMPLE_HAS_DURATION : 0),
					 .time = time,
					 .duration = weight,
					 .count = count,
					 .values = &weight };
		sample.stack = add_script_stack(profile, words[2]);
		profile_add_sample(profile, &sample);
	}
	if (profile_len(profile, TABLE_SPAN) == 1)
		profile_add_span(profile, &(struct span){ 0, 30 * SECOND, source });
	return profile;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = NULL;
	if (argc == 3 && g_str_equal(argv[1], "dump")) {
		profile = profile_new();
		g_autoptr(Input) input = input_open(argv[2], &error);
		if (!input || !import_input(profile, input, NULL, NULL, NULL, &error))
			g_error("%s", error->message);
		g_autofree char *dump = profile_dump(profile);
		return fputs(dump, stdout) < 0;
	}
	if (argc == 5 && g_str_equal(argv[1], "random"))
		profile = random_profile(atoi(argv[2]), atoi(argv[3]));
	else if (argc == 3 && g_str_equal(argv[1], "script"))
		profile = script_profile();
	else if (argc == 6 && g_str_equal(argv[1], "service"))
		profile = service_profile(atoi(argv[2]), atoi(argv[3]), atoi(argv[4]));
	else
		g_error("bad usage; see the top of " __FILE__);
	if (!container_save(profile, argv[argc - 1], CONTAINER_REPLACE, NULL, &error))
		g_error("%s", error->message);
	return 0;
}
