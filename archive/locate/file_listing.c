#include "archive/locate/file_listing.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/folder.h"

static void listed_file_clear(void *file)
{
	g_free(((struct listed_file *)file)->name);
}

// Links to files are followed. Links to folders are not: one of them may lead to the whole disk.
static void add_folder(GArray *listing, const char *folder, size_t top_length, const char *place,
		       struct feedback *feedback)
{
	g_autoptr(GPtrArray) entries = folder_list(AT_FDCWD, folder);
	if (!entries) {
		feedback_note(feedback, "%s: %s", folder, g_strerror(errno));
		return;
	}
	for (unsigned i = 0; i < entries->len; i++) {
		g_autofree char *name = g_strconcat(
			folder, g_str_has_suffix(folder, "/") ? "" : "/", entries->pdata[i], NULL);
		struct stat status;
		if (lstat(name, &status))
			continue;
		if (S_ISDIR(status.st_mode)) {
			add_folder(listing, name, top_length, place, feedback);
		} else if (S_ISREG(status.st_mode) || g_file_test(name, G_FILE_TEST_IS_REGULAR)) {
			struct listed_file file = { name, name + top_length, place };
			g_array_append_val(listing, file);
			name = NULL;
		}
	}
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
	if (g_file_test(name, G_FILE_TEST_IS_DIR)) {
		if (access(name, R_OK | X_OK) != 0)
			return fail_errno(error, "%s: cannot open it", place);
		add_folder(listing, name, strlen(name), place, feedback);
		return true;
	}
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
