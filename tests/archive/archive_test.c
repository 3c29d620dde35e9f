// Properties of the container and the codec, on seeded profiles.
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "archive/container/chunk.h"
#include "archive/container/reader.h"
#include "archive/container/writer.h"
#include "archive/model/profile_copy.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/varint.h"
#include "tests/support/random_profile.h"

static struct profile *reload(const struct profile *profile, GError **error)
{
	g_autoptr(GBytes) archive = profile_to_archive(profile);
	return profile_from_archive(g_bytes_get_data(archive, NULL), g_bytes_get_size(archive),
				    error);
}

static void assert_survives(const struct profile *profile)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) loaded = reload(profile, &error);
	g_assert_no_error(error);
	g_assert_false(loaded->incomplete);
	g_autofree char *before = profile_dump(profile), *after = profile_dump(loaded);
	g_assert_true(g_str_equal(before, after));
}

static void test_write_then_read_is_the_identity(void)
{
	for (uint32_t seed = 0; seed < 50; seed++) {
		g_autoptr(Profile) profile = random_profile(seed, seed * 10);
		for (enum table_id table = 0; table < NR_TABLES; table++)
			g_assert_cmpuint(profile_len(profile, table), >, 1);
		assert_survives(profile);
	}
}

static void test_every_field_has_a_column(void)
{
	g_autoptr(Profile) profile = profile_new();
	for (enum table_id table = 0; table < NR_TABLES; table++) {
		const struct table_layout *layout = table_layout(table);
		uint32_t covered = 0;
		for (uint32_t i = 0; i < layout->nr_columns; i++)
			covered += layout->columns[i].size;
		bool has_unused = table == TABLE_SPAN || table == TABLE_LOAD_SEGMENT ||
				  table == TABLE_BLOB || table == TABLE_PROCESS ||
				  table == TABLE_COUNTER || table == TABLE_GAP;
		g_assert_cmpuint(covered + (has_unused ? 4 : 0), ==,
				 profile->tables[table].row_size);
	}
}

static void test_extreme_numbers_and_large_files_survive(void)
{
	g_autoptr(Profile) profile = random_profile(1, 0);
	const int64_t extremes[] = { INT64_MIN, INT64_MAX, -1, 0, INT64_MAX, INT64_MIN };
	for (size_t i = 0; i < G_N_ELEMENTS(extremes); i++)
		profile_add_sample(
			profile, &(struct sample){ 1, .has = SAMPLE_HAS_TIME | SAMPLE_HAS_DURATION,
						   .time = extremes[i], .duration = extremes[i],
						   .count = INT64_MAX, .values = &extremes[i] });
	for (size_t size = CONTENT_PART_SIZE; size <= CONTENT_PART_SIZE + 1; size++) {
		g_autoptr(GBytes) bytes = g_bytes_new_take(g_malloc0(size), size);
		blob_add_bytes(profile, bytes);
	}
	assert_survives(profile);
}

static void test_long_file_names_do_not_spoil_the_manifest(void)
{
	g_autoptr(Profile) profile = random_profile(1, 0);
	for (int letter = 'a'; letter < 'a' + 17; letter++) {
		g_autofree char *name = g_strnfill(LIMIT_NAME_LENGTH, letter);
		profile_add_link(profile, &(struct link){ 1, ROLE_SOURCE, 1,
							  profile_add_string(profile, name) });
	}
	g_autoptr(Profile) loaded = reload(profile, NULL);
	g_assert_false(loaded->incomplete);
	g_assert_cmpuint(profile_len(loaded, TABLE_LINK), ==, profile_len(profile, TABLE_LINK));
}

static void test_more_than_a_chunk_survives(void)
{
	g_autoptr(Profile) profile = random_profile(2, 0);
	for (uint32_t i = 0; i < LIMIT_CHUNK_ROWS + 10; i++) {
		uint32_t stack = profile_push_frame(profile, i / 16, 1 + i % 16);
		profile_add_sample(profile, &(struct sample){ 1, stack, .count = 1,
							      .values = &(int64_t){ i } });
	}
	g_autoptr(Profile) loaded = reload(profile, NULL);
	const struct table *stacks = &profile->tables[TABLE_STACK];
	g_assert_cmpuint(profile_len(loaded, TABLE_STACK), ==, stacks->len);
	g_assert_cmpmem(loaded->tables[TABLE_STACK].rows, stacks->len * 8UL, stacks->rows,
			stacks->len * 8UL);
	struct sample_reader reader;
	int64_t count = 0;
	for (sample_reader_init(&reader, &loaded->samples); sample_reader_next(&reader); count++) {
		g_assert_cmpint(reader.sample.values[0], ==, count);
		const struct stack *node = profile_stack(loaded, reader.sample.stack);
		g_assert_true(node->parent == count / 16 && node->frame == 1 + count % 16);
	}
	g_assert_cmpint(count, ==, LIMIT_CHUNK_ROWS + 10);
}

// An archive as the recorder writes one: ten flushes of ten samples, with a file in the fourth.
static bool write_in_steps(int fd, GError **error)
{
	g_autoptr(ContainerWriter) writer = container_writer_new(dup(fd), "archive", error);
	if (!writer)
		return false;
	g_autoptr(Profile) profile = random_profile(3, 0);
	g_autoptr(SegmentWriter) segment = segment_writer_new(writer, profile);
	for (int64_t i = 1; i <= 100; i++) {
		profile_add_sample(profile,
				   &(struct sample){ 1, profile_push_frame(profile, i % 50, 1),
						     .count = 1, .values = &i });
		g_autoptr(GBytes) bytes = g_bytes_new_static("late", 4);
		if (i == 35)
			blob_add_bytes(profile, bytes);
		if (i % 10 == 0 && !segment_writer_flush(segment, error))
			return false;
	}
	return container_writer_finish(writer, error);
}

static GBytes *file_bytes(int fd)
{
	g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, false, NULL);
	return g_mapped_file_get_bytes(mapped);
}

// What is loaded must be the first flushes, whole, and must not claim to be all unless it is.
static uint64_t assert_first_flushes(const struct profile *profile)
{
	struct sample_reader reader;
	int64_t expected = 0;
	for (sample_reader_init(&reader, &profile->samples); sample_reader_next(&reader);)
		g_assert_cmpint(reader.sample.values[0], ==, ++expected);
	g_assert_cmpint(expected % 10, ==, 0);
	g_assert_true(expected == 100 || profile->incomplete);
	return expected;
}

static unsigned count_faults(const void *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("archive", 0);
	g_assert_true(fd_write_all(fd, data, size));
	g_autoptr(Input) input = input_open_fd(fd, "archive", NULL);
	struct container_summary result;
	return input && container_verify(input, &result, NULL, NULL) ? result.nr_faults : 1;
}

static void test_any_prefix_opens_or_is_refused(void)
{
	AUTO_CLOSE int fd = memfd_create("archive", 0);
	g_assert_true(write_in_steps(fd, NULL));
	g_autoptr(GBytes) archive = file_bytes(fd);
	size_t size;
	const void *data = g_bytes_get_data(archive, &size);
	uint64_t most = 0;
	for (size_t cut = 0; cut < size; cut += cut % 512 < 2 || cut % 512 == 511 ? 1 : 509) {
		g_autoptr(GError) error = NULL;
		g_autoptr(Profile) profile = profile_from_archive(data, cut, &error);
		g_assert_true(profile ? !error : error && cut < 1024);
		uint64_t count = profile ? assert_first_flushes(profile) : 0;
		g_assert_cmpuint(count, >=, most);
		most = count;
		g_assert_cmpuint(count_faults(data, cut), >, 0);
	}
	g_assert_cmpuint(most, ==, 100);
	g_assert_cmpuint(count_faults(data, size), ==, 0);
}

static void test_a_flipped_bit_is_noticed_or_harmless(void)
{
	AUTO_CLOSE int fd = memfd_create("archive", 0);
	g_assert_true(write_in_steps(fd, NULL));
	size_t size;
	g_autofree uint8_t *data = g_bytes_unref_to_data(file_bytes(fd), &size);
	g_autoptr(Profile) sound = profile_from_archive(data, size, NULL);
	g_autofree char *sound_dump = profile_dump(sound);
	g_autoptr(GRand) random = g_rand_new_with_seed(4);
	unsigned nr_unnoticed = 0;
	for (int i = 0; i < 600; i++) {
		size_t at = g_rand_int_range(random, 0, size);
		uint8_t bit = 1 << g_rand_int_range(random, 0, 8);
		data[at] ^= bit;
		g_autoptr(Profile) profile = profile_from_archive(data, size, NULL);
		if (profile)
			assert_first_flushes(profile);
		// A few bits of a zstd frame or a tar header mean nothing.
		if (!count_faults(data, size)) {
			g_autofree char *dump = profile_dump(profile);
			g_assert_true(g_str_equal(dump, sound_dump));
			nr_unnoticed++;
		}
		data[at] ^= bit;
	}
	g_assert_cmpuint(nr_unnoticed, <=, 6);
}

static void test_a_failing_write_loses_nothing_whole(void)
{
	struct rlimit usual;
	getrlimit(RLIMIT_FSIZE, &usual);
	signal(SIGXFSZ, SIG_IGN);
	bool written = false;
	for (rlim_t room = 0; !written; room += 256) {
		AUTO_CLOSE int fd = memfd_create("archive", 0);
		g_autoptr(GError) error = NULL;
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, usual.rlim_max });
		written = write_in_steps(fd, &error);
		setrlimit(RLIMIT_FSIZE, &usual);
		g_assert_true(written ||
			      strstr(error->message, "cannot write archive: File too large"));
		g_autoptr(GBytes) archive = file_bytes(fd);
		g_autoptr(Profile) profile = profile_from_archive(g_bytes_get_data(archive, NULL),
								  g_bytes_get_size(archive), NULL);
		g_assert_true(profile || room < 1024);
		if (profile)
			assert_first_flushes(profile);
	}
}

static void test_a_file_that_changes_is_not_stored(void)
{
	AUTO_CLOSE int file = memfd_create("file", 0);
	g_assert_true(fd_write_all(file, "old", 3));
	g_autoptr(Profile) profile = profile_new();
	uint32_t blob = blob_add_file(profile, file, NULL);
	g_assert_true(blob_verify(profile, blob, NULL));
	g_assert_cmpint(pwrite(file, "new", 3, 0), ==, 3);
	g_autoptr(GError) error = NULL;
	g_assert_false(container_save(profile, "/dev/null", CONTAINER_KEEP_OLD, NULL, &error));
	g_assert_nonnull(strstr(error->message, "changed while it was being copied"));
}

static void test_unknown_tags_are_skipped_unless_required(void)
{
	// A remark table of one row, with a column 40 beside its column 1; then a table 50.
	uint8_t chunk[] = { 5 << 1, 7, 1, 1 << 1, 1, 0, 40 << 1, 1, 9, 50 << 1, 1, 9 };
	const size_t flags[] = { 0, 6, 9 };
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
		g_autoptr(Profile) profile = profile_new();
		g_autoptr(ChunkDecoder) decoder = chunk_decoder_new(profile);
		g_autoptr(GError) error = NULL;
		chunk[flags[i]] |= 1;
		g_assert_true(chunk_decode(decoder, chunk, sizeof(chunk), &error) == (i == 0));
		g_assert_true(i == 0 ? profile_len(profile, TABLE_REMARK) == 2
				     : error->code == ERROR_UNSUPPORTED);
		chunk[flags[i]] &= ~1;
	}
}

static void assert_past_limit(const struct profile *profile, const char *message)
{
	g_autoptr(GError) error = NULL;
	g_assert_null(reload(profile, &error));
	g_assert_error(error, OPAR_ERROR, ERROR_LIMIT);
	g_assert_nonnull(strstr(error->message, message));
}

static void test_chains_are_limited(void)
{
	g_autoptr(Profile) stacks = random_profile(5, 0);
	uint32_t id = 0;
	for (int i = 0; i < LIMIT_STACK_DEPTH; i++)
		id = profile_push_frame(stacks, id, 1);
	assert_survives(stacks);
	profile_push_frame(stacks, id, 1);
	assert_past_limit(stacks, "a stack is deeper than the limit of 16384");

	g_autoptr(Profile) locations = profile_new();
	g_autoptr(Profile) labels = profile_new();
	for (uint32_t i = 0; i <= LIMIT_INLINE_DEPTH + LIMIT_LABELS; i++) {
		profile_add_location(locations, &(struct location){ .inlined_into = i });
		profile_push_label(labels, i, "key", "value");
	}
	assert_past_limit(locations, "a location is deeper");
	assert_past_limit(labels, "a label is deeper");
}

static void test_a_refused_archive_leaves_no_cost(void)
{
	g_autoptr(Profile) bad = random_profile(7, 300), deep = profile_new();
	for (uint32_t i = 0; i <= LIMIT_LABELS; i++)
		profile_push_label(deep, i, "key", "value");
	AUTO_CLOSE int fd = memfd_create("archive", 0);
	g_autoptr(ContainerWriter) writer = container_writer_new(dup(fd), "archive", NULL);
	g_assert_true(container_writer_add_profile(writer, bad, NULL, NULL) &&
		      container_writer_add_profile(writer, deep, NULL, NULL) &&
		      container_writer_finish(writer, NULL));

	// With no samples, with some that are not yet packed, and with both kinds.
	for (unsigned nr_samples = 0; nr_samples <= 200; nr_samples += 100) {
		g_autoptr(Profile) profile = random_profile(8, nr_samples);
		g_autofree char *before = profile_dump(profile);
		struct profile_mark mark = profile_mark(profile);
		g_autoptr(Input) input = input_open_fd(fd, "archive", NULL);
		g_assert_false(container_load(profile, input, NULL, NULL, NULL));
		g_autofree char *after = profile_dump(profile);
		g_assert_cmpstr(strstr(after, "\nsample:"), ==, strstr(before, "\nsample:"));
		for (enum table_id table = TABLE_ARC; table < NR_TABLES; table++)
			g_assert_cmpuint(profile_len(profile, table), ==, mark.lens[table]);
	}
}

static void test_varints_read_alike_one_by_one_and_together(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(9);
	for (int round = 0; round < 500; round++) {
		uint64_t written[40], read[G_N_ELEMENTS(written)];
		g_autoptr(GByteArray) bytes = g_byte_array_new();
		for (size_t i = 0; i < G_N_ELEMENTS(written); i++) {
			uint64_t number = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
			written[i] = number >> g_rand_int_range(random, round % 64, 64);
			varint_append(bytes, written[i]);
		}
		size_t count = round % G_N_ELEMENTS(written);
		struct cursor in = cursor_over(bytes->data, bytes->len);
		cursor_varints(&in, read, count);
		for (size_t i = count; i < G_N_ELEMENTS(written); i++)
			read[i] = cursor_varint(&in);
		g_assert_cmpmem(read, sizeof(read), written, sizeof(written));
		g_assert_true(cursor_at_end(&in) && !cursor_failed(&in));
		cursor_varints(&in, read, 1);
		g_assert_true(cursor_failed(&in));
	}
}

static bool drop_links(struct profile *from, enum table_id table, uint32_t id, void *row,
		       void *user)
{
	return table != TABLE_LINK;
}

static void test_a_copy_keeps_only_what_is_referred_to(void)
{
	g_autoptr(Profile) from = random_profile(6, 100);
	profile_add_string(from, "a secret");
	g_autoptr(Profile) to = profile_new();
	profile_copy(to, from, drop_links, NULL);
	g_autofree char *dump = profile_dump(to);
	g_assert_null(strstr(dump, "secret"));
	g_assert_cmpuint(profile_len(to, TABLE_BLOB), ==, 1);
	g_assert_cmpuint(profile_len(to, TABLE_STACK), ==, profile_len(from, TABLE_STACK));
	g_assert_cmpuint(to->samples.len, ==, 100);
}

static void test_the_frozen_archive_of_version_1_opens_whole(void)
{
	g_autoptr(Input) input = input_open(
		g_test_get_filename(G_TEST_DIST, "tests/archive/frozen/v1/every-table.opar", NULL),
		NULL);
	g_autoptr(Profile) profile = profile_new();
	g_assert_true(input && container_load(profile, input, NULL, NULL, NULL));
	g_assert_false(profile->incomplete);
	g_autofree char *dump = profile_dump(profile), *expected = NULL;
	g_assert_true(g_file_get_contents(
		g_test_get_filename(G_TEST_DIST, "tests/archive/frozen/v1/every-table.txt", NULL),
		&expected, NULL, NULL));
	g_assert_cmpstr(dump, ==, expected);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
#define ADD(name) g_test_add_func("/archive/" #name, test_##name)
	ADD(write_then_read_is_the_identity);
	ADD(every_field_has_a_column);
	ADD(extreme_numbers_and_large_files_survive);
	ADD(long_file_names_do_not_spoil_the_manifest);
	ADD(more_than_a_chunk_survives);
	ADD(any_prefix_opens_or_is_refused);
	ADD(a_flipped_bit_is_noticed_or_harmless);
	ADD(a_failing_write_loses_nothing_whole);
	ADD(a_file_that_changes_is_not_stored);
	ADD(unknown_tags_are_skipped_unless_required);
	ADD(chains_are_limited);
	ADD(a_refused_archive_leaves_no_cost);
	ADD(varints_read_alike_one_by_one_and_together);
	ADD(a_copy_keeps_only_what_is_referred_to);
	ADD(the_frozen_archive_of_version_1_opens_whole);
	return g_test_run();
}
