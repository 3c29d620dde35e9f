// opar annotate: costs beside source lines and instructions.
#include <stdlib.h>

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/common/reading.h"
#include "formats/out/annotation.h"

#define DEFAULT_FUNCTIONS 5

struct annotate_request {
	struct reading reading;
	char **functions, **more_paths;
	struct annotation_options options;
	bool json;
	uint32_t limit, context;
	double threshold;
};

enum {
	OPTION_SYNTAX = 256,
	OPTION_FULL,
	OPTION_SOURCE_DIR,
	OPTION_SOURCE_MAP,
	OPTION_WITH,
};

static const struct argp_option options[] = {
	{ "source", 's', NULL, 0, "Show source lines (the default, where there is source)" },
	{ "assembly", 'a', NULL, 0, "Show instructions; with --source, both interleaved" },
	{ "syntax", OPTION_SYNTAX, "SYNTAX", 0, "For x86: att (the default) or intel" },
	{ "source-dir", OPTION_SOURCE_DIR, "DIR", 0, "Look for source files in DIR" },
	{ "source-map", OPTION_SOURCE_MAP, "FROM=TO", 0,
	  "Look under TO for source files that were built under FROM" },
	{ "limit", 'n', "N", 0, "With no function named, the N hottest; 0 for all (default: 5)" },
	{ "threshold", 't', "PERCENT", 0, "With no function named, none below this share" },
	{ "context", 'C', "LINES", 0, "Show so many lines around those with a cost (default: 3)" },
	{ "full", OPTION_FULL, NULL, 0, "Show all of each function, however long" },
	{ "with", OPTION_WITH, "ARCHIVE", 0, "Add the samples of this archive too" },
	{ "format", 'f', "FORMAT", 0, "text (the default) or json" },
	{ "output", 'o', "FILE", 0, "Write to FILE, not to standard output" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const syntaxes[] = { [SYNTAX_ATT] = "att", [SYNTAX_INTEL] = "intel" };
	static const char *const formats[] = { "text", "json" };
	struct annotate_request *request = state->input;
	switch (key) {
	case 's':
		request->options.source = true;
		return 0;
	case 'a':
		request->options.assembly = true;
		return 0;
	case OPTION_SYNTAX:
		request->options.syntax =
			argument_choice(state, text, syntaxes, G_N_ELEMENTS(syntaxes));
		return 0;
	case OPTION_SOURCE_DIR:
		argument_source_dir(state, text, &request->options.source_dirs);
		return 0;
	case OPTION_SOURCE_MAP:
		argument_source_map(state, text, &request->options.source_maps);
		return 0;
	case 'n':
		request->limit = argument_number(state, text, 0, UINT32_MAX);
		return 0;
	case 't':
		request->threshold = argument_percent(state, text);
		return 0;
	case 'C':
		request->context = argument_number(state, text, 0, UINT32_MAX);
		return 0;
	case OPTION_FULL:
		request->context = ANNOTATION_WHOLE;
		return 0;
	case 'f':
		request->json = argument_choice(state, text, formats, G_N_ELEMENTS(formats));
		return 0;
	case ARGP_KEY_ARG:
		argument_append(state->arg_num ? &request->functions : &request->reading.paths,
				text);
		return 0;
	case OPTION_WITH:
		argument_append(&request->more_paths, text);
		return 0;
	case ARGP_KEY_SUCCESS:
		for (char **path = request->more_paths; path && *path; path++)
			argument_append(&request->reading.paths, *path);
		return 0;
	case ARGP_KEY_NO_ARGS:
		argument_append(&request->reading.paths, DEFAULT_ARCHIVE);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	options,
	parse_option,
	"[ARCHIVE [FUNCTION...]]",
	"Show the costs of functions beside their source lines or instructions."
	"\vARCHIVE is profile.opar unless given. FUNCTION is a name or a glob; with none, the "
	"hottest are shown. Source comes from the archive (see `opar record --sources`) or from "
	"the folders that you name.",
};

// Whoever selects the samples of a function, and names no other, wants to see that one.
static GArray *choose_routines(struct annotate_request *request, GError **error)
{
	const struct analysis *analysis = request->reading.analysis;
	const GPtrArray *selected = request->reading.options.selection.filters[FILTER_FUNCTION];
	if (!request->functions)
		for (guint i = 0; selected && i < selected->len; i++)
			argument_append(&request->functions, selected->pdata[i]);
	if (!request->functions)
		return annotation_hottest(analysis, request->limit, request->threshold);
	return reading_find_routines(&request->reading, request->functions, error);
}

static void note_missing_sources(const struct annotation *annotation)
{
	const struct source_file *example = NULL;
	unsigned count = 0;
	for (guint i = 0; i < annotation->files->len; i++) {
		const struct source_file *file = annotation->files->pdata[i];
		if (file->state == SOURCE_MISSING && file->lines->len && !count++)
			example = file;
	}
	g_autofree char *others = count > 1 ? g_strdup_printf(" and %u more", count - 1) : NULL;
	if (example)
		feedback_note(cli_feedback(),
			      "no source for %s%s; record with --sources, or give --source-dir or "
			      "--source-map",
			      example->path, others ?: "");
}

static bool annotate(struct annotate_request *request, GError **error)
{
	const char *path = request->reading.paths[0];
	if (!strpbrk(path, "./-") && !g_file_test(path, G_FILE_TEST_EXISTS))
		return fail(error, ERROR_NOT_FOUND,
			    "there is no file %s; a function follows its archive, as in `opar "
			    "annotate " DEFAULT_ARCHIVE " %s`",
			    path, path);
	reading_default_names(&request->reading,
			      !request->json && reading_is_for_terminal(&request->reading));
	if (!reading_analyze(&request->reading, error))
		return false;
	g_autoptr(GArray) routines = choose_routines(request, error);
	g_auto(Output) output = { 0 };
	if (!routines || !output_open(&output, request->reading.output, error))
		return false;

	struct annotation_options wanted = request->options;
	enum annotation_view view = wanted.assembly
					    ? (wanted.source ? VIEW_INTERLEAVED : VIEW_ASSEMBLY)
					    : (wanted.source ? VIEW_SOURCE : VIEW_AUTOMATIC);
	if (view == VIEW_AUTOMATIC)
		wanted.source = wanted.assembly = true;
	g_autoptr(Annotation) annotation =
		annotation_build(request->reading.analysis, routines, &wanted);
	if (wanted.source)
		note_missing_sources(annotation);
	if (request->json)
		annotation_write_json(annotation, request->context, output.file);
	else
		annotation_write_text(annotation, view, request->context, output.style,
				      output.file);
	return output_finish(&output, error);
}

static int run(int argc, char **argv)
{
	struct annotate_request request = { .limit = DEFAULT_FUNCTIONS,
					    .context = ANNOTATION_DEFAULT_CONTEXT };
	reading_parse(&parser, READING_IMPORT | READING_ANALYSIS, argc, argv, &request.reading,
		      &request);
	GError *error = NULL;
	annotate(&request, &error);
	g_strfreev(request.functions);
	g_strfreev(request.more_paths);
	g_strfreev(request.options.source_dirs);
	g_strfreev(request.options.source_maps);
	return reading_finish(&request.reading, error);
}

const struct command command_annotate = { "annotate", "Show costs beside source and assembly",
					  run };
