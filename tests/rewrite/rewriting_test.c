// Seeded properties of merge, slim and anonymize, and extract's treatment of hostile names.
#include <inttypes.h>

#include "analyze/analysis.h"
#include "analyze/rewrite/anonymize.h"
#include "analyze/rewrite/extract.h"
#include "analyze/rewrite/slim.h"
#include "archive/container/reader.h"
#include "archive/container/writer.h"
#include "archive/locate/object_finder.h"
#include "tests/support/random_profile.h"
#include "tests/support/scratch.h"

#define NR_SEEDS 8

static char *in_scratch(const char *name)
{
	return g_build_filename(scratch_folder(), name, NULL);
}

static uint32_t add_object(struct profile *profile, enum object_kind kind, const char *path)
{
	return profile_add_object(profile,
				  &(struct object){ kind, profile_add_string(profile, path) });
}

/** Adds frames in this very program, in JIT code with gaps between its symbols, and in no file. */
static void add_random_frames(struct profile *profile, GRand *random)
{
	uint32_t program = add_object(profile, OBJECT_FILE, "/home/me/program");
	g_autoptr(FoundBinary) binary = found_binary_open("/proc/self/exe", NULL);
	g_assert_true(object_link_file(profile, program, ROLE_BINARY, binary->fd, "program", NULL));
	elf_identity_describe(binary->identity, profile, program, VERDICT_USER);
	uint32_t jit = add_object(profile, OBJECT_JIT, "[jit]");
	uint32_t absent = add_object(profile, OBJECT_FILE, "/home/me/other/program");
	for (int i = 0; i < 20; i++) {
		g_autofree char *name = g_strdup_printf("run /home/me/My app %d/main.js:1", i);
		profile_add_symbol(profile, &(struct symbol){ i * 100, 60, jit,
							      profile_add_string(profile, name) });
	}
	extern const char __executable_start[], etext[]; // NOLINT: the linker's names
	for (int i = 0; i < 60; i++) {
		uint32_t object = (uint32_t[]){ program, program, jit, absent }[i % 4];
		int end = object == program ? etext - __executable_start : 2000;
		profile_add_frame(
			profile,
			&(struct frame){ g_rand_int_range(random, end / 2, end), object,
					 g_rand_boolean(random) ? FRAME_EXACT : FRAME_RETURN });
	}
}

static struct profile *random_recording(GRand *random)
{
	struct profile *profile = profile_new();
	// Few hosts and events, so that recordings have some in common.
	uint32_t host = profile_add_string(profile, g_rand_boolean(random) ? "web" : "db");
	uint32_t source = profile_add_source(profile, &(struct source){ .host = host });
	uint32_t event = profile_add_string(profile, g_rand_boolean(random) ? "cycles" : "faults");
	uint32_t series = profile_add_series(profile, &(struct series){ .source = source,
									.name = event,
									.shape = SHAPE_STACKS,
									.nr_values = 1 });
	add_random_frames(profile, random);
	for (int left = g_rand_int_range(random, 1, 300); left; left--) {
		uint32_t stack = 0;
		for (int depth = g_rand_int_range(random, 1, 5); depth; depth--)
			stack = profile_push_frame(
				profile, stack,
				g_rand_int_range(random, 1, profile_len(profile, TABLE_FRAME)));
		int64_t value = g_rand_int(random);
		profile_add_sample(profile,
				   &(struct sample){ .series = series,
						     .stack = stack,
						     .count = g_rand_int_range(random, 1, 4),
						     .values = &value });
	}
	return profile;
}

static void save_and_load(const struct profile *profile, const char *name, struct profile *into)
{
	g_autofree char *path = in_scratch(name);
	g_autoptr(GError) error = NULL;
	container_save(profile, path, CONTAINER_REPLACE, NULL, &error);
	g_assert_no_error(error);
	g_autoptr(Input) input = input_open(path, NULL);
	container_load(into, input, NULL, NULL, &error);
	g_assert_no_error(error);
	g_assert_false(into->incomplete);
}

static GHashTable *report_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/** Adds to @report the cost of each event, context and stack, with all that is known of its sites.
 */
static void add_to_report(GHashTable *report, struct profile *profile)
{
	struct analysis_options options = { .symbolize = { .jobs = 1, .no_cache = true } };
	g_autoptr(Analysis) analysis = analysis_new(profile, &options, NULL, NULL);
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(uint32_t));
	struct hit_reader reader;
	hit_reader_init(&reader, analysis);
	while (hit_reader_next(&reader)) {
		g_autoptr(GString) key = g_string_new(analysis->events[reader.hit.event].name);
		g_string_append_printf(
			key, " %s %s %s %d", analysis_command(analysis, reader.hit.thread),
			analysis_text(analysis, profile_source(profile, reader.hit.source)->host),
			profile_find_label(profile, reader.hit.labels, "kind") ?: "",
			reader.hit.cpu);
		analysis_stack_sites(analysis, reader.hit.stack, sites);
		for (unsigned i = 0; i < sites->len; i++) {
			const struct site *site =
				&analysis->sites[g_array_index(sites, uint32_t, i)];
			const struct routine *routine = &analysis->routines[site->routine];
			g_string_append_printf(key, ";%s %s %s:%u %s:%u %d %" PRIx64, routine->name,
					       routine->object_path, routine->file, routine->line,
					       analysis_text(analysis, site->file), site->line,
					       site->inlined,
					       analysis_frame_address(analysis, site->frame));
		}
		if (!g_hash_table_contains(report, key->str))
			g_hash_table_insert(report, g_strdup(key->str), g_new0(struct cost, 1));
		cost_add(g_hash_table_lookup(report, key->str), reader.hit.cost);
	}
}

static void assert_reports(struct profile *profile, GHashTable *wanted)
{
	g_autoptr(GHashTable) report = report_new();
	add_to_report(report, profile);
	g_assert_cmpuint(g_hash_table_size(report), >, 0);
	g_assert_cmpuint(g_hash_table_size(report), ==, g_hash_table_size(wanted));
	GHashTableIter rows;
	g_hash_table_iter_init(&rows, report);
	for (void *key, *cost; g_hash_table_iter_next(&rows, &key, &cost);) {
		if (!g_hash_table_contains(wanted, key))
			g_error("a row that should not be there: %s", (char *)key);
		g_assert_cmpmem(cost, sizeof(struct cost), g_hash_table_lookup(wanted, key),
				sizeof(struct cost));
	}
}

static void test_merge_adds_totals(void)
{
	for (int seed = 0; seed < NR_SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GHashTable) sum = report_new();
		g_autoptr(Profile) all = profile_new(), merged = profile_new();
		bool has_program = seed % 4 < 2;
		for (int i = 0; i < 2 + seed % 2; i++) {
			g_autoptr(Profile) part = has_program ? random_recording(random)
							      : random_profile(seed * 3 + i, 200);
			g_autofree char *name = g_strdup_printf("part%d.opar", i);
			save_and_load(part, name, all);
			add_to_report(sum, part);
		}
		save_and_load(all, "merged.opar", merged);
		assert_reports(merged, sum);
		if (has_program)
			g_assert_cmpuint(profile_len(merged, TABLE_BLOB) - 1, ==, 1);
	}
}

static void test_slim_keeps_reports(void)
{
	for (int seed = 0; seed < NR_SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(Profile) profile =
			seed % 2 ? random_profile(seed, 200) : random_recording(random);
		g_autoptr(Profile) loaded = profile_new();
		g_autoptr(Profile) slim = profile_slim(profile, NULL);
		save_and_load(slim, "slim.opar", loaded);
		g_assert_cmpuint(profile_len(loaded, TABLE_BLOB) - 1, ==, 0);
		g_autoptr(GHashTable) report = report_new();
		add_to_report(report, profile);
		assert_reports(loaded, report);
	}
}

static void test_anonymize_keeps_names_apart(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(Profile) profile = random_recording(random);
	g_autoptr(Profile) slim = profile_slim(profile, NULL);
	g_autoptr(Profile) anonymous = profile_anonymize(slim);
	for (enum table_id table = 0; table < NR_TABLES; table++)
		g_assert_cmpuint(profile_len(anonymous, table), ==, profile_len(slim, table));
	for (unsigned i = 0; i < anonymous->strings->len; i++)
		g_assert_false(g_regex_match_simple("home/|My app|^web$|^db$",
						    profile_string(anonymous, i), 0, 0));
}

static void test_anonymize_finds_folders_in_names(void)
{
	static const char *const cases[][2] = {
		{ "LazyCompile:*f /home/me/My app/x.js:12", "LazyCompile:*f x.js:12" },
		{ "py::f:/home/me/x.py", "py::f:x.py" },
		{ "f file:///home/me/x.mjs:1", "f x.mjs:1" },
		{ "g<(lambda at ../me/b.cc:1:2)>", "g<(lambda at b.cc:1:2)>" },
		{ "run (me/x.py:3)", "run (x.py:3)" },
		{ "\xff /home/me/x", "\xff x" },
		{ "operator/", "operator/" },
		{ "a::operator /(a)", "a::operator /(a)" },
		{ "net/http.Serve", "net/http.Serve" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Profile) profile = profile_new();
		profile_add_symbol(profile, &(struct symbol){ .name = profile_add_string(
								      profile, cases[i][0]) });
		g_autoptr(Profile) anonymous = profile_anonymize(profile);
		g_assert_cmpstr(profile_string(anonymous, profile_symbol(anonymous, 1)->name), ==,
				cases[i][1]);
	}
}

static void test_extract_stays_in_its_folder(void)
{
	g_autofree char *outside = in_scratch("outside"), *folder = in_scratch("a/tree");
	g_autofree char *long_name = g_strnfill(5000, 'x');
	const char *names[] = { "../../outside",
				outside,
				"..",
				"",
				"//x",
				"/x/y",
				"/x/../x",
				"/.versions/1",
				"/.build-id/../../../outside",
				long_name };
	g_autoptr(Profile) profile = profile_new();
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autoptr(GBytes) bytes = g_bytes_new(&i, sizeof(i));
		uint32_t object = add_object(profile, OBJECT_FILE, names[i]);
		uint32_t blob = blob_add_bytes(profile, bytes);
		profile_add_link(profile, &(struct link){ object, ROLE_BINARY, blob });
		// A second name makes a link, and a third tries to go through it.
		for (size_t j = 0; j < 2; j++)
			profile_add_link(
				profile,
				&(struct link){ object, ROLE_SOURCE, blob,
						profile_add_string(profile, j ? "/l/../../l/outside"
									      : "../l") });
	}
	struct extraction_summary summary;
	g_autoptr(GError) error = NULL;
	profile_extract(profile, folder, &summary, NULL, &error);
	g_assert_no_error(error);
	g_assert_cmpuint(summary.nr_files, ==, G_N_ELEMENTS(names));
	g_assert_false(g_file_test(outside, G_FILE_TEST_EXISTS));
	g_autofree char *parent = in_scratch("a"), *link = in_scratch("a/tree/l");
	g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
	g_assert_cmpstr(g_dir_read_name(listing), ==, "tree");
	g_assert_null(g_dir_read_name(listing));
	g_autofree char *target = g_file_read_link(link, NULL);
	g_assert_cmpstr(target, ==, "outside");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/merge/adds-totals", test_merge_adds_totals);
	g_test_add_func("/slim/keeps-reports", test_slim_keeps_reports);
	g_test_add_func("/anonymize/keeps-names-apart", test_anonymize_keeps_names_apart);
	g_test_add_func("/anonymize/finds-folders-in-names", test_anonymize_finds_folders_in_names);
	g_test_add_func("/extract/stays-in-its-folder", test_extract_stays_in_its_folder);
	return g_test_run();
}
