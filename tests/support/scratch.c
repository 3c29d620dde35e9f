#include "tests/support/scratch.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>

static char *folder;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void remove_folder(void *unused)
{
	nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	g_clear_pointer(&folder, g_free);
}

const char *scratch_folder(void)
{
	if (!folder) {
		folder = g_dir_make_tmp("opar-test-XXXXXX", NULL);
		g_assert_nonnull(folder);
		g_test_queue_destroy(remove_folder, &folder);
	}
	return folder;
}
