#include "cli/common/rewriting.h"

#include <stdlib.h>

#include "archive/container/reader.h"
#include "archive/store/reader.h"
#include "base/error.h"
#include "cli/common/messages.h"
#include "cli/common/progress.h"

static struct input *open_plain_archive(const char *path, GError **error)
{
	g_autoptr(Input) input = input_open(path, error);
	if (input && store_recognize(input))
		return fail_null(error, ERROR_USAGE,
				 "%s is %s store, which only recorders change: name an archive for "
				 "the result with -o",
				 path, input->is_folder ? "a" : "part of a");
	if (!input || (input->path && !input->is_folder && container_recognize(input)))
		return g_steal_pointer(&input);
	return fail_null(error, ERROR_USAGE,
			 "%s is not a plain archive file: name the result with -o", path);
}

static bool check_in_place(char **paths, GError **error)
{
	if (paths[1])
		return fail(error, ERROR_USAGE,
			    "there are several inputs: name the result with -o");
	g_autoptr(Input) input = open_plain_archive(paths[0], error);
	return input != NULL;
}

static bool is_input(const struct rewriting *rewriting, const char *path)
{
	return !reading_check_output(&rewriting->reading, path, NULL);
}

bool rewriting_load(struct rewriting *rewriting, GError **error)
{
	char **paths = rewriting->reading.paths;
	if (!rewriting->reading.output && !paths[1] && g_str_equal(paths[0], "-"))
		rewriting->reading.output = "-";
	if (!rewriting->reading.output && !check_in_place(paths, error))
		return false;
	const char *name = rewriting->reading.output ?: paths[0];
	rewriting->is_in_place = !container_path_is_stream(name) && is_input(rewriting, name);
	// Rewriting an archive through a symbolic link leaves the link in place.
	bool is_link = rewriting->is_in_place && g_file_test(name, G_FILE_TEST_IS_SYMLINK);
	rewriting->path = (is_link ? realpath(name, NULL) : NULL) ?: g_strdup(name);
	return container_file_open(&rewriting->file, rewriting->path, error) &&
	       reading_load(&rewriting->reading, error);
}

void rewriting_advance(struct rewriting *rewriting, struct profile *edited)
{
	profile_free(rewriting->reading.profile);
	rewriting->reading.profile = edited;
}

static bool is_understood(const char *path)
{
	g_autoptr(Input) input = open_plain_archive(path, NULL);
	struct container_summary result;
	return input && container_verify(input, &result, NULL, NULL) && !result.has_unread;
}

static enum container_save_mode choose_mode(const struct rewriting *rewriting,
					    enum rewriting_effect effect)
{
	const struct profile *profile = rewriting->reading.profile;
	g_autofree char *old = g_strconcat(rewriting->path, ".old", NULL);
	if (!rewriting->is_in_place) {
		bool has_costs = profile->samples.len || profile_len(profile, TABLE_ARC) > 1;
		return has_costs && !is_input(rewriting, old) ? CONTAINER_KEEP_OLD
							      : CONTAINER_KEEP_ORIGINAL;
	}
	bool may_replace = (effect == REWRITING_IMPROVES && !rewriting->reading.output) ||
			   (effect != REWRITING_DROPS && g_file_test(old, G_FILE_TEST_EXISTS));
	return may_replace && is_understood(rewriting->path) ? CONTAINER_REPLACE
							     : CONTAINER_KEEP_ORIGINAL;
}

bool rewriting_save(struct rewriting *rewriting, enum rewriting_effect effect, GError **error)
{
	progress_set_activity("writing");
	if (!container_file_save(&rewriting->file, rewriting->reading.profile,
				 choose_mode(rewriting, effect), cli_feedback(), error))
		return false;
	const char *kept = rewriting->file.kept;
	if (kept && rewriting->is_in_place)
		cli_say("the original is kept as %s", kept);
	else if (kept && !g_str_has_suffix(kept, ".old"))
		cli_say("the earlier %s is kept as %s", rewriting->path, kept);
	return true;
}

int rewriting_finish(struct rewriting *rewriting, GError *error)
{
	int status = reading_finish(&rewriting->reading, error);
	container_file_clear(&rewriting->file);
	g_free(rewriting->path);
	return status;
}
