#include "archive/locate/file_listing.h"

#include <fts.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

static void listed_file_clear(void *file)
{
	g_free(((struct listed_file *)file)->name);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

// Links to files are followed. Links to folders are not: one of them may lead to the whole disk.
static bool add_folder(GArray *listing, char *folder, const char *place, struct feedback *feedback,
		       GError **error)
{
	FTS *walk = access(folder, R_OK | X_OK)
			    ? NULL
			    : fts_open((char *[]){ folder, NULL },
				       FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
	if (!walk)
		return fail_errno(error, "%s: cannot open it", place);
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
			feedback_note(feedback, "%s: %s", entry->fts_path,
				      g_strerror(entry->fts_errno));
		} else if (entry->fts_info == FTS_F ||
			   (entry->fts_info == FTS_SL &&
			    g_file_test(entry->fts_path, G_FILE_TEST_IS_REGULAR))) {
			char *name = g_strdup(entry->fts_path);
			struct listed_file file = { name, name + strlen(folder), place };
			g_array_append_val(listing, file);
		}
	}
	fts_close(walk);
	return true;
}

static bool add_place(GArray *listing, const char *place, struct feedback *feedback, GError **error)
{
	if (!*place)
		return fail(error, ERROR_USAGE, "the name of a folder or package is empty");
	if (access(place, F_OK) != 0)
		return fail_errno(error, "%s: cannot open it", place);
	g_autofree char *here = g_get_current_dir();
	g_autofree char *name =
		g_build_filename(g_path_is_absolute(place) ? "" : here, place, NULL);
	if (g_file_test(name, G_FILE_TEST_IS_DIR))
		return add_folder(listing, name, place, feedback, error);
	struct listed_file file = { g_steal_pointer(&name), .place = place };
	g_array_append_val(listing, file);
	return true;
}

GArray *file_listing_new(char *const *places, struct feedback *feedback, GError **error)
{
	g_autoptr(GArray) listing = g_array_new(false, false, sizeof(struct listed_file));
	g_array_set_clear_func(listing, listed_file_clear);
	for (; places && *places; places++)
		if (!add_place(listing, *places, feedback, error))
			return NULL;
	return g_steal_pointer(&listing);
}
