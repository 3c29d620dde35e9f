// opar enrich: adds binaries, debuginfo and sources to an archive afterwards.
#include "analyze/rewrite/enrich.h"

#include <stdlib.h>
#include <unistd.h>

#include "archive/locate/sources.h"
#include "archive/model/object_facts.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/progress.h"
#include "cli/common/rewriting.h"

enum {
	OPTION_DEBUG_DIR = 0x100,
	OPTION_DEBUGINFOD,
	OPTION_SOURCES,
	OPTION_SOURCE_DIR,
	OPTION_NO_LOCAL_FILES,
};

struct enrich_request {
	struct rewriting rewriting;
	char **source_dirs;
	const char *urls;
	bool sources, use_debuginfod;

	struct debuginfod *debuginfod;
	unsigned nr_added;
};

static const struct argp_option options[] = {
	{ "output", 'o', "ARCHIVE", 0, "Where to write (default: in place)" },
	{ "debug-dir", OPTION_DEBUG_DIR, "PLACE", 0,
	  "Look for binaries and debuginfo in this folder, file or package (.deb, .rpm, tar, "
	  "zip)" },
	{ "debuginfod", OPTION_DEBUGINFOD, "URLS", OPTION_ARG_OPTIONAL,
	  "Ask these servers, or those of DEBUGINFOD_URLS, for what is found nowhere else" },
	{ "sources", OPTION_SOURCES, NULL, 0, "Also add the source files that samples fall in" },
	{ "source-dir", OPTION_SOURCE_DIR, "PLACE", 0,
	  "Look for sources in this folder, file or package; implies --sources" },
	{ "no-local-files", OPTION_NO_LOCAL_FILES, NULL, 0,
	  "Do not look at this machine's own paths, such as /usr/lib/debug" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct enrich_request *request = state->input;
	struct reading *reading = &request->rewriting.reading;
	switch (key) {
	case OPTION_DEBUG_DIR:
		argument_append(&reading->import.debug_dirs, text);
		return 0;
	case OPTION_DEBUGINFOD:
		request->use_debuginfod = true;
		request->urls = text;
		return 0;
	case OPTION_SOURCE_DIR:
		argument_append(&request->source_dirs, text);
		G_GNUC_FALLTHROUGH;
	case OPTION_SOURCES:
		request->sources = true;
		return 0;
	case OPTION_NO_LOCAL_FILES:
		reading->import.no_local_files = true;
		return 0;
	case ARGP_KEY_ARG:
		// An optional value needs its "=", which is easily left out.
		if (request->use_debuginfod && !request->urls && strstr(text, "://"))
			request->urls = text;
		else
			argument_append(&reading->paths, text);
		return 0;
	case ARGP_KEY_END:
		if (!reading->paths)
			argp_error(state, "which archive is to be enriched?");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	options,
	parse_option,
	"ARCHIVE...",
	"Add the binaries and debuginfo that an archive lacks, or better ones. Files are matched "
	"by their IDs, whatever they are called. The archive is rewritten whole or not at all.",
};

static void tell_additions(struct enrich_request *request, uint32_t first_link)
{
	const struct profile *profile = request->rewriting.reading.profile;
	for (uint32_t id = first_link; id < profile_len(profile, TABLE_LINK); id++) {
		const struct link *link = profile_link(profile, id);
		cli_say("%s: added %s %s",
			profile_string(profile, profile_object(profile, link->object)->path),
			link_role_name(link->role), profile_string(profile, link->name));
		request->nr_added++;
	}
}

static bool add_objects(struct enrich_request *request, GError **error)
{
	struct rewriting *rewriting = &request->rewriting;
	struct reading *reading = &rewriting->reading;
	progress_set_activity("looking for files");
	g_autoptr(FileIndex) index =
		file_index_new(reading->import.debug_dirs, false, cli_feedback(), error);
	if (!index)
		return false;
	g_autoptr(ObjectFinder) finder =
		object_finder_new(index, !reading->import.no_local_files, cli_feedback());
	object_finder_use_debuginfod(finder, request->debuginfod);
	uint32_t first_link = profile_len(reading->profile, TABLE_LINK);
	struct profile *enriched = profile_enrich(reading->profile, finder, cli_feedback());
	tell_additions(request, first_link);
	rewriting_advance(rewriting, enriched);
	return true;
}

static const struct file_opener *open_locally(uint32_t object, void *user)
{
	return &local_opener;
}

static bool add_sources(struct enrich_request *request, GError **error)
{
	struct reading *reading = &request->rewriting.reading;
	progress_set_activity("looking for sources");
	// Debuginfo packages often bring their sources.
	g_autoptr(FileIndex) index = file_index_new(
		request->source_dirs ?: reading->import.debug_dirs, true, cli_feedback(), error);
	if (!index)
		return false;
	struct source_search search = {
		.opener_of = reading->import.no_local_files ? NULL : open_locally,
		.paths_need_checksum = true,
		.index = index,
		.debuginfod = request->debuginfod,
	};
	uint32_t first_link = profile_len(reading->profile, TABLE_LINK);
	sources_attach(reading->profile, &search, cli_feedback());
	tell_additions(request, first_link);
	return true;
}

static bool enrich(struct enrich_request *request, GError **error)
{
	// Sources come last, and a mistyped place would then undo all that was announced.
	for (char **place = request->source_dirs; place && *place; place++)
		if (access(*place, F_OK) != 0)
			return fail_errno(error, "cannot open %s", *place);
	if (request->use_debuginfod &&
	    !(request->debuginfod = debuginfod_new(request->urls, cli_feedback(), error)))
		return false;
	if (!rewriting_load(&request->rewriting, error) || !add_objects(request, error) ||
	    (request->sources && !add_sources(request, error)))
		return false;
	if (!request->nr_added)
		cli_say("found nothing to add");
	return (!request->nr_added && !request->rewriting.reading.output) ||
	       rewriting_save(&request->rewriting, REWRITING_IMPROVES, error);
}

static int run(int argc, char **argv)
{
	struct enrich_request request = { .rewriting.reading.enriches = true };
	reading_parse(&parser, 0, argc, argv, &request.rewriting.reading, &request);
	GError *error = NULL;
	enrich(&request, &error);
	int status = rewriting_finish(&request.rewriting, error);
	if (!status && debuginfod_failed(request.debuginfod))
		status = EXIT_FAILURE;
	g_clear_pointer(&request.debuginfod, debuginfod_free);
	g_strfreev(request.source_dirs);
	return status;
}

const struct command command_enrich = { "enrich", "Add debuginfo and sources to an archive", run };
