// Expiry beside readers and recorders, on copies of the frozen store. Its three pieces follow one
// another from 2020-01-01T00:00:00Z, and all use the same three files.
#include "archive/store/expiry.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "archive/model/blobs.h"
#include "archive/store/reader.h"
#include "base/error.h"
#include "base/os/byte_lock.h"
#include "base/os/file.h"
#include "base/quantity.h"

#define NEW_YEAR (1577836800 * SECOND)
#define DAY (86400 * SECOND)

struct copy {
	char *folder, *path;
	struct input *input;
	GArray *names;
};

static void run(const char *const *words)
{
	int status;
	g_assert_true(g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
				   NULL, NULL, &status, NULL));
	g_assert_cmpint(status, ==, 0);
}

static void set_up(struct copy *copy, const void *unused)
{
	copy->folder = g_dir_make_tmp(NULL, NULL);
	copy->path = g_build_filename(copy->folder, "store", NULL);
	const char *frozen =
		g_test_get_filename(G_TEST_DIST, "tests/archive/frozen/v1/store", NULL);
	run((const char *[]){ "cp", "-r", frozen, copy->path, NULL });
	copy->input = input_open(copy->path, NULL);
	copy->names = store_list_names(copy->input->fd, PIECE_EXTENSION, (struct date_range){ 0 });
	g_assert_cmpuint(copy->names->len, ==, 3);
}

static void tear_down(struct copy *copy, const void *unused)
{
	run((const char *[]){ "rm", "-r", copy->folder, NULL });
	g_array_unref(copy->names);
	input_free(copy->input);
	g_free(copy->path);
	g_free(copy->folder);
}

static const struct piece_name *name_of(const struct copy *copy, unsigned index)
{
	return &g_array_index(copy->names, struct piece_name, index);
}

/** Returns a bit for each piece that is left, and the number of files times 0x10. */
static unsigned expire(const struct copy *copy, struct expiry expiry)
{
	g_assert_true(store_expire(copy->input->fd, &expiry));
	g_autoptr(GPtrArray) files = store_list_folder(copy->input->fd, STORE_FILES, NULL);
	unsigned left = files->len * 0x10;
	for (unsigned i = 0; i < copy->names->len; i++) {
		AUTO_CLOSE int fd =
			store_open_piece(copy->input->fd, name_of(copy, i), PIECE_EXTENSION);
		left |= (fd >= 0) << i;
	}
	return left;
}

static const struct expiry everything = { NEW_YEAR + DAY };

static void test_a_reader_keeps_its_files(struct copy *copy, const void *unused)
{
	struct profile *profile = profile_new();
	g_assert_true(store_load_piece(profile, copy->input, name_of(copy, 0), NULL, NULL));
	g_assert_cmphex(expire(copy, everything), ==, 0x30);
	g_assert_cmpuint(profile_len(profile, TABLE_BLOB), ==, 4);
	profile_for_each(profile, TABLE_BLOB, id)
		g_assert_true(blob_verify(profile, id, NULL));
	g_autoptr(GError) error = NULL;
	g_assert_false(store_load_piece(profile, copy->input, name_of(copy, 1), NULL, &error));
	g_assert_error(error, OPAR_ERROR, ERROR_NOT_FOUND);
	profile_free(profile);
	g_assert_cmphex(expire(copy, everything), ==, 0);
}

static void test_a_locked_piece_stays_with_its_files(struct copy *copy, const void *unused)
{
	AUTO_CLOSE int locks = store_open_mark(copy->input->fd, "", false, NULL);
	g_assert_true(byte_lock_share(locks, store_lock_of(name_of(copy, 1)->id, PIECE_EXTENSION)));
	g_assert_cmphex(expire(copy, everything), ==, 0x32);
}

static void test_a_piece_without_a_list_may_need_any_file(struct copy *copy, const void *unused)
{
	g_autofree char *list = g_strdup_printf(STORE_PIECES "/%s/%s" USES_EXTENSION,
						name_of(copy, 2)->day, name_of(copy, 2)->id);
	g_assert_cmpint(unlinkat(copy->input->fd, list, 0), ==, 0);
	struct expiry two = { name_of(copy, 2)->end + DAY, DAY, UINT64_MAX };
	g_assert_cmphex(expire(copy, two), ==, 0x34);
	g_assert_cmphex(expire(copy, everything), ==, 0);
}

static void test_room_is_made_from_the_oldest(struct copy *copy, const void *unused)
{
	struct expiry little = { NEW_YEAR + DAY, .max_size = UINT64_MAX, .wanted = 1 };
	g_assert_cmphex(expire(copy, little), ==, 0x36);
	g_assert_cmphex(expire(copy, little), ==, 0x34);
}

// The third piece is of another run than the first two.
static void test_a_bound_out_of_reach_costs_others_nothing(struct copy *copy, const void *unused)
{
	AUTO_CLOSE int locks = store_open_mark(copy->input->fd, "", false, NULL);
	const char *id = name_of(copy, 2)->id;
	g_assert_true(byte_lock_share(locks, store_lock_of(id, PIECE_EXTENSION)));
	g_assert_true(byte_lock_share(locks, store_lock_of(id, USES_EXTENSION)));
	struct expiry tight = { NEW_YEAR + DAY, .max_size = 1, .bound = 1, .run = 1 };
	g_assert_cmphex(expire(copy, tight), ==, 0x37);
	g_assert_true(store_expire(copy->input->fd, &tight));
	g_assert_true(tight.is_bound_too_low);

	struct expiry full_disk = tight;
	full_disk.wanted = 1;
	g_assert_cmphex(expire(copy, full_disk), ==, 0x36);
	tight.run = name_of(copy, 1)->run;
	g_assert_cmphex(expire(copy, tight), ==, 0x34);
}

static void test_the_future_goes_before_the_present(struct copy *copy, const void *unused)
{
	int64_t now = name_of(copy, 1)->start - 3600 * SECOND;
	g_assert_cmphex(expire(copy, (struct expiry){ now, DAY, UINT64_MAX }), ==, 0x37);
	g_assert_cmphex(expire(copy, (struct expiry){ now, DAY, UINT64_MAX, 1 }), ==, 0x33);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
#define ADD(name) g_test_add("/expiry/" #name, struct copy, NULL, set_up, test_##name, tear_down)
	ADD(a_reader_keeps_its_files);
	ADD(a_locked_piece_stays_with_its_files);
	ADD(a_piece_without_a_list_may_need_any_file);
	ADD(room_is_made_from_the_oldest);
	ADD(a_bound_out_of_reach_costs_others_nothing);
	ADD(the_future_goes_before_the_present);
	return g_test_run();
}
