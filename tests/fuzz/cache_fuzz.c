// An entry in the cache of names gives what was stored under its key, or nothing.
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "archive/symbols/cache.h"
#include "tests/fuzz/fuzz.h"

#define KEY "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static char *folder, *path;

static void remove_cache(void)
{
	unlink(path);
	rmdir(folder);
	rmdir(g_get_user_cache_dir());
}

static void make_cache(void)
{
	g_autofree char *home = g_dir_make_tmp("opar-fuzz-XXXXXX", NULL);
	g_assert_nonnull(home);
	g_setenv("XDG_CACHE_HOME", home, true);
	folder = g_build_filename(home, "opar", NULL);
	path = g_build_filename(folder, KEY, NULL);
	atexit(remove_cache);
}

static bool is_refused(void)
{
	g_autoptr(GBytes) content = cache_read(KEY);
	return !content;
}

// The input is stored. Its first byte then says where the entry is damaged, and its second how.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;
	if (!path)
		make_cache();
	g_autoptr(GBytes) stored = g_bytes_new_static(data, size);
	cache_write(KEY, NULL, stored);
	g_autoptr(GBytes) found = cache_read(KEY);
	g_assert_true(found && g_bytes_equal(found, stored));

	AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
	off_t place = data[0] % lseek(fd, 0, SEEK_END);
	uint8_t byte = 0;
	fd_read_at(fd, &byte, 1, place);
	byte ^= data[1] ?: 1;
	g_assert_true(pwrite(fd, &byte, 1, place) == 1 && is_refused());
	g_assert_true(ftruncate(fd, place) == 0 && is_refused());

	// Nor does the input pass for an entry by itself.
	g_assert_true(pwrite(fd, data, size, 0) == (ssize_t)size && is_refused());
	return 0;
}
