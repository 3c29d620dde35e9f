// oparchive: a folder that holds a session with its binaries, for `archive:` on any machine.
#include <stdlib.h>
#include <string.h>

#include "analyze/oprofile/narrow.h"
#include "archive/container/file.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/output.h"
#include "cli/oprofile/query.h"
#include "cli/oprofile/tool.h"

#define RUN_NAME "0001.opar"

struct request {
	struct query *query;
	bool list;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case 'x':
		request->query->filter.exclude_dependent = true;
		return 0;
	case 'l':
		request->list = true;
		return 0;
	case ARGP_KEY_SUCCESS:
		if (!request->list && (!request->query->output || !*request->query->output))
			argp_error(state, "give --output-directory or --list-files");
		if (request->query->nr_specs == 2)
			argp_error(state, "a differential cannot be archived");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option option_table[] = {
	{ "output-directory", 'o', "DIR", 0, "Make the archive there" },
	{ "exclude-dependent", 'x', NULL, 0,
	  "Leave out an application's libraries and the kernel" },
	{ "list-files", 'l', NULL, 0, "Only list the files that would go into it" },
	{ 0 },
};

static const struct argp argp = {
	option_table,
	parse_option,
	NULL,
	"Makes a folder that `opreport archive:DIR` reads on any machine.\vSPECIFICATION is as for "
	"opreport.",
};

static void print_name(const char *name, FILE *out)
{
	g_autofree char *whole = g_canonicalize_filename(name, NULL);
	g_autofree char *text = text_clean(whole);
	fprintf(out, "%s\n", text);
}

static bool list_files(const struct profile *narrowed, const GArray *files,
		       const struct op_narrowing *narrowing, GError **error)
{
	g_auto(Output) output = { 0 };
	if (!output_open(&output, NULL, error))
		return false;
	profile_for_each(narrowed, TABLE_LINK, id) {
		const struct link *link = profile_link(narrowed, id);
		if (link->name && profile_object(narrowed, link->object)->kind != OBJECT_VDSO)
			print_name(profile_string(narrowed, link->name), output.file);
	}
	for (unsigned i = 0; i < files->len; i++) {
		const struct session_file *file = &g_array_index(files, struct session_file, i);
		if (!file->context.series ||
		    op_narrowing_takes(narrowing, &file->context, file->object))
			print_name(file->name, output.file);
	}
	return output_finish(&output, error);
}

/** Other samples in the session's folder would be added to ours by every report. */
static bool check_free(const char *folder, GError **error)
{
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	for (const char *name; entries && (name = g_dir_read_name(entries));)
		if (strcmp(name, RUN_NAME) != 0 && !g_str_has_prefix(name, RUN_NAME "."))
			return fail(error, ERROR_USAGE,
				    "%s holds another session already; choose another "
				    "--output-directory",
				    folder);
	return true;
}

/** A narrowed copy that takes its own input's place must not cost that, however often it is made.
 */
static enum container_save_mode choose_mode(const char *path, const GArray *files)
{
	for (unsigned i = 0; i < files->len; i++)
		if (output_is_same_file(path, g_array_index(files, struct session_file, i).name))
			return CONTAINER_KEEP_ORIGINAL;
	return CONTAINER_KEEP_OLD;
}

static bool save(const struct request *request, const struct profile *profile, const char *session,
		 const GArray *files, GError **error)
{
	g_autofree char *absolute = g_canonicalize_filename(session ?: "current", NULL);
	g_autofree char *folder = g_build_filename(request->query->output, SESSION_ARCHIVED_SAMPLES,
						   text_base_name(absolute), NULL);
	g_autofree char *path = g_build_filename(folder, RUN_NAME, NULL);
	if (g_mkdir_with_parents(folder, 0777) < 0)
		return fail_errno(error, "cannot create %s", folder);
	return check_free(folder, error) && container_save(profile, path, choose_mode(path, files),
							   request->query->feedback, error);
}

static bool archive_session(const struct request *request, char *session, GError **error)
{
	const struct query *query = request->query;
	g_autoptr(GArray) files = session_files_new();
	g_autoptr(Profile) profile = profile_new();
	if (!query_load(query, &query->specs[0], session, profile, files, error))
		return false;
	g_auto(OpNarrowing) narrowing = { { &query->specs[0], query->filter.exclude_dependent } };
	if (!op_narrowing_prepare(&narrowing, profile, error))
		return false;
	g_autoptr(Profile) narrowed = op_narrow(profile, &narrowing);
	if (!narrowed->samples.len && profile->samples.len)
		return query_fail_no_match(profile, error);

	g_autoptr(GArray) facts = object_facts_gather(narrowed);
	profile_for_each(narrowed, TABLE_OBJECT, id)
		query_note_missing(query, narrowed, facts, id);
	return request->list ? list_files(narrowed, files, &narrowing, error)
			     : save(request, narrowed, session, files, error);
}

static int run(int argc, char **argv)
{
	g_auto(Query) query = { 0 };
	struct request request = { &query };
	query_parse(&query, false, &argp, argc, argv, &request);

	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) sessions = query_sessions(&query.specs[0], &error);
	for (unsigned i = 0; !error && i < sessions->len; i++)
		archive_session(&request, sessions->pdata[i], &error);
	return error ? tool_fail(error) : EXIT_SUCCESS;
}

const struct command command_oparchive = { "oparchive", "make a session portable", run };
