// opannotate: source files and disassembly with their samples in the margin.
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/os/path.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/output.h"
#include "cli/oprofile/query.h"
#include "cli/oprofile/tool.h"
#include "formats/out/oprofile/listing.h"

enum {
	OPTION_INCLUDE_FILE = 0x100,
	OPTION_EXCLUDE_FILE,
	OPTION_OBJDUMP_PARAMS,
	OPTION_IGNORE_SOURCE_TIMES
};

typedef struct request {
	struct query query;
	struct annotation_options annotation;
	GPtrArray *search_dirs, *base_dirs, *included, *excluded;
	bool has_objdump_params;
} Request;

static void request_clear(struct request *request)
{
	query_clear(&request->query);
	g_strfreev(request->annotation.source_dirs);
	g_strfreev(request->annotation.source_maps);
	GPtrArray **lists[] = { &request->search_dirs, &request->base_dirs, &request->included,
				&request->excluded };
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		g_clear_pointer(lists[i], g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static const char *find_conflict(const struct request *request)
{
	const struct annotation_options *wanted = &request->annotation;
	if (!wanted->source && !wanted->assembly)
		return "give --source, --assembly or both";
	if (request->query.nr_specs == 2)
		return "a differential cannot be annotated; use opreport --symbols";
	if (wanted->assembly && (request->query.output || request->included || request->excluded))
		return "--assembly takes none of --output-dir, --include-file and --exclude-file";
	if (request->has_objdump_params && !wanted->assembly)
		return "--objdump-params needs --assembly";
	if (request->base_dirs && !request->search_dirs)
		return "--base-dirs needs --search-dirs";
	return NULL;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case 's':
		request->annotation.source = true;
		return 0;
	case 'a':
		request->annotation.assembly = true;
		return 0;
	case 'd':
		op_list_split(&request->search_dirs, arg);
		return 0;
	case 'b':
		op_list_split(&request->base_dirs, arg);
		return 0;
	case OPTION_INCLUDE_FILE:
		op_list_split(&request->included, arg);
		return 0;
	case OPTION_EXCLUDE_FILE:
		op_list_split(&request->excluded, arg);
		return 0;
	case OPTION_OBJDUMP_PARAMS:
		request->has_objdump_params = true;
		if (strstr(arg, "intel"))
			request->annotation.syntax = SYNTAX_INTEL;
		return 0;
	case OPTION_IGNORE_SOURCE_TIMES:
		request->annotation.ignore_times = true;
		return 0;
	case ARGP_KEY_SUCCESS:
		if (find_conflict(request))
			argp_error(state, "%s", find_conflict(request));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option option_table[] = {
	{ "source", 's', NULL, 0, "Show the source" },
	{ "assembly", 'a', NULL, 0, "Show the instructions" },
	{ "output-dir", 'o', "DIR", 0, "Write each source file below DIR" },
	{ "search-dirs", 'd', "DIRS", 0, "Look there for sources" },
	{ "base-dirs", 'b', "PREFIXES", 0, "Take these off the paths that are looked for" },
	{ "include-file", OPTION_INCLUDE_FILE, "GLOBS", 0, "Only these source files" },
	{ "exclude-file", OPTION_EXCLUDE_FILE, "GLOBS", 0, "Not these source files" },
	{ "ignore-source-times", OPTION_IGNORE_SOURCE_TIMES, NULL, 0,
	  "Show sources that are newer than their binaries" },
	{ "objdump-params", OPTION_OBJDUMP_PARAMS, "WORDS", 0, "Only '-M intel' has an effect" },
	{ 0 },
};

static const struct argp argp = {
	option_table,
	parse_option,
	NULL,
	"Shows source or disassembly with the samples of a session.\vSPECIFICATION is as for "
	"opreport.",
};

static void add_map(struct annotation_options *options, const char *from, const char *to)
{
	g_autofree char *map = g_strdup_printf("%s=%s", from, to);
	argument_append(&options->source_maps, map);
}

static void add_source_places(struct request *request)
{
	struct annotation_options *options = &request->annotation;
	for (unsigned i = 0; request->search_dirs && i < request->search_dirs->len; i++) {
		argument_append(&options->source_dirs, request->search_dirs->pdata[i]);
		for (unsigned j = 0; request->base_dirs && j < request->base_dirs->len; j++)
			add_map(options, request->base_dirs->pdata[j],
				request->search_dirs->pdata[i]);
	}
	const char *top =
		request->query.root ?: op_spec_value(&request->query.specs[0], TAG_ARCHIVE);
	if (top && g_file_test(top, G_FILE_TEST_IS_DIR))
		add_map(options, "/", top);
}

/** What is given as an archive, or as a file, was made to be carried: it is never taken as ours. */
static bool is_session_in_place(const struct query *query)
{
	const GPtrArray *names = query->specs[0].values[TAG_SESSION];
	for (unsigned i = 0; names && i < names->len; i++)
		if (strchr("/.", *(char *)names->pdata[i]) &&
		    !g_file_test(names->pdata[i], G_FILE_TEST_IS_DIR))
			return false;
	return !op_spec_value(&query->specs[0], TAG_ARCHIVE) &&
	       (!query->session_dir || g_file_test(query->session_dir, G_FILE_TEST_IS_DIR));
}

/** A glob may match the whole path, or any one of its parts. */
static bool matches(const GPtrArray *globs, const char *path)
{
	for (unsigned i = 0; globs && i < globs->len; i++)
		for (const char *tail = path; *tail; tail++)
			if ((tail == path || tail[-1] == '/') &&
			    fnmatch(globs->pdata[i], tail, FNM_LEADING_DIR) == 0)
				return true;
	return false;
}

/** Whether a file is in the way that is not a listing from an earlier run. */
static bool is_taken(const char *path)
{
	struct stat status;
	if (lstat(path, &status) < 0)
		return false;
	g_autoptr(GMappedFile) file =
		S_ISREG(status.st_mode) ? g_mapped_file_new(path, false, NULL) : NULL;
	const char mark[] = "\n" OP_LISTING_FILE_TOTAL;
	return !file || !memmem(g_mapped_file_get_contents(file) ?: "",
				g_mapped_file_get_length(file), mark, strlen(mark));
}

static bool write_copy(const struct request *request, const struct op_listing *listing,
		       const struct op_file *file, GError **error)
{
	// The path comes from a binary, and must not climb out of the folder.
	g_autofree char *inside = g_canonicalize_filename(file->path, "/");
	g_autofree char *path = g_build_filename(request->query.output, inside, NULL);
	g_autofree char *folder = g_path_get_dirname(path);
	if (output_is_same_file(path, file->text->found_at) ||
	    output_is_same_file(path, file->path))
		return fail(error, ERROR_USAGE,
			    "%s is the source itself; choose another --output-dir", path);
	if (is_taken(path))
		return fail(error, ERROR_USAGE,
			    "%s exists, and is not an annotated copy; choose another --output-dir",
			    path);
	if (g_mkdir_with_parents(folder, 0777) < 0)
		return fail_errno(error, "cannot create %s", folder);
	if (!path_stays_below(folder, request->query.output))
		return fail(error, ERROR_USAGE, "a link leads %s out of the --output-dir", folder);

	g_auto(Output) output = { 0 };
	if (!output_open(&output, path, error))
		return false;
	// The comments come last, so that each line keeps its number.
	op_listing_source(listing, file, output.file);
	op_listing_file_total(listing, file, output.file);
	op_listing_preamble(listing, output.file);
	return output_finish(&output, error);
}

static void note_faults(const struct request *request, const struct op_file *file)
{
	struct feedback *feedback = request->query.feedback;
	if (file->state == SOURCE_NEWER_COPY)
		feedback_note(
			feedback,
			"%s is newer than its binary, and there is no checksum to verify it by",
			file->text->found_at);
	else if (file->state == SOURCE_MODIFIED)
		feedback_note(feedback,
			      "%s has changed since it was compiled, so it is not shown; if only "
			      "its times have, give --ignore-source-times",
			      file->path);
	else if (file->state == SOURCE_MISMATCH)
		feedback_note(feedback,
			      "%s has changed since it was compiled, so it is not shown; name the "
			      "folder of the right version with --search-dirs",
			      file->path);
	else if (file->state == SOURCE_MISSING && g_file_test(file->path, G_FILE_TEST_IS_REGULAR))
		feedback_note(feedback,
			      "%s is not read unasked, because the samples are in an archive or "
			      "their binary is no longer here; name its folder with --search-dirs",
			      file->path);
	else if (file->state == SOURCE_MISSING)
		feedback_note(feedback,
			      "the source %s could not be found; see --search-dirs and --base-dirs",
			      file->path);
}

static bool write_sources(const struct request *request, const struct op_listing *listing,
			  FILE *out, GError **error)
{
	g_autoptr(GPtrArray) files = op_files_gather(listing->report, listing->annotation);
	if (!files->len)
		return fail(
			error, ERROR_NOT_FOUND,
			"no selected sample has a source line; build with -g, or use --assembly");
	if (!request->query.output)
		op_listing_preamble(listing, out);
	for (unsigned i = 0; i < files->len; i++) {
		const struct op_file *file = files->pdata[i];
		if (matches(request->excluded, file->path) ||
		    (request->included && !matches(request->included, file->path)))
			continue;
		note_faults(request, file);
		bool shown = file->state < SOURCE_MISSING;
		if (!request->query.output)
			op_listing_file_total(listing, file, out);
		if (shown && !request->query.output)
			op_listing_source(listing, file, out);
		else if (shown && !write_copy(request, listing, file, error))
			return false;
	}
	return true;
}

static bool write_assembly(const struct request *request, const struct op_listing *listing,
			   FILE *out, GError **error)
{
	const struct annotation *annotation = listing->annotation;
	if (!annotation->nr_functions)
		return fail(
			error, ERROR_NOT_FOUND,
			"no selected sample lies in a symbol, so there is nothing to disassemble");
	for (uint32_t i = 0; i < annotation->nr_functions; i++) {
		const struct annotated_function *function = &annotation->functions[i];
		if (*function->assembly_problem)
			feedback_note(
				request->query.feedback, "%s has no instructions: %s",
				listing->report->analysis->routines[function->routine].object_path,
				function->assembly_problem);
	}
	g_autoptr(GPtrArray) files = request->annotation.source
					     ? op_files_gather(listing->report, listing->annotation)
					     : NULL;
	for (unsigned i = 0; files && i < files->len; i++)
		note_faults(request, files->pdata[i]);
	op_listing_preamble(listing, out);
	op_listing_assembly(listing, request->annotation.source, out);
	return true;
}

static bool annotate(struct request *request, GError **error)
{
	const struct app_report *report = request->query.sides[0].report;
	g_autoptr(GArray) routines = op_routines(report);
	request->annotation.in_place = is_session_in_place(&request->query);
	g_autoptr(Annotation) annotation =
		annotation_build(report->analysis, routines, &request->annotation);
	bool assembly = request->annotation.assembly;
	bool some = request->included || request->excluded || report->options.threshold;
	struct op_listing listing = {
		report,
		annotation,
		request->query.command_line,
		assembly ? "Output annotated assembly listing with samples\n"
		: some	 ? "Output annotated source file with samples\nOutput the selected files\n"
			 : "Output annotated source file with samples\nOutput all files\n",
	};
	g_auto(Output) output = { 0 };
	return output_open(&output, NULL, error) &&
	       (assembly ? write_assembly : write_sources)(request, &listing, output.file, error) &&
	       output_finish(&output, error);
}

static int run(int argc, char **argv)
{
	g_auto(Request) request = { .query.options = { .merge = MERGE_LIB, .details = true } };
	query_parse(&request.query, true, &argp, argc, argv, &request);
	request.query.options.entry_lines = !request.annotation.assembly;
	add_source_places(&request);

	g_autoptr(GError) error = NULL;
	if (!query_run(&request.query, &error) ||
	    !query_check_axes(request.query.sides[0].report, &error) || !annotate(&request, &error))
		return tool_fail(error);
	return EXIT_SUCCESS;
}

const struct command command_opannotate = { "opannotate",
					    "annotate source or disassembly as OProfile does",
					    run };
