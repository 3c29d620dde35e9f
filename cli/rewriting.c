#include "cli/rewriting.h"

#include "archive/container_reader.h"
#include "base/error.h"
#include "cli/messages.h"
#include "cli/progress.h"

static bool check_in_place(char **paths, GError **error)
{
	if (paths[1])
		return fail(error, ERROR_USAGE,
			    "there are several inputs: name the result with -o");
	g_autoptr(Input) input = input_open(paths[0], error);
	if (!input)
		return false;
	return (input->path && !input->is_folder && container_recognize(input)) ||
	       fail(error, ERROR_USAGE, "%s is not a plain archive file: name the result with -o",
		    paths[0]);
}

bool rewriting_load(struct rewriting *rewriting, GError **error)
{
	char **paths = rewriting->reading.paths;
	if (!rewriting->output && !paths[1] && g_str_equal(paths[0], "-"))
		rewriting->output = "-";
	return (rewriting->output || check_in_place(paths, error)) &&
	       reading_load(&rewriting->reading, error);
}

void rewriting_advance(struct rewriting *rewriting, struct profile *edited)
{
	profile_free(rewriting->reading.profile);
	rewriting->reading.profile = edited;
}

bool rewriting_save(const struct rewriting *rewriting, enum container_save_mode in_place,
		    GError **error)
{
	const struct reading *reading = &rewriting->reading;
	bool keep_old = rewriting->output || reading->profile->incomplete;
	progress_set_activity("writing");
	return container_save(reading->profile, rewriting->output ?: reading->paths[0],
			      keep_old ? CONTAINER_KEEP_OLD : in_place, cli_feedback(), error);
}
