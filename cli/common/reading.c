#include "cli/common/reading.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyze/quality/quality.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/common/progress.h"

void reading_clear(struct reading *reading)
{
	g_clear_pointer(&reading->analysis, analysis_free);
	g_clear_pointer(&reading->profile, profile_free);
	g_clear_pointer(&reading->paths, g_strfreev);
	g_clear_pointer(&reading->import.debug_dirs, g_strfreev);
	g_clear_pointer(&reading->options.own_globs, g_strfreev);
	selection_clear(&reading->options.selection);
	selection_clear(&reading->baseline);
}

void reading_default_baseline(struct argp_state *state, struct reading *baseline,
			      const struct reading *reading)
{
	const struct date_range *before = &reading->baseline.dates;
	const struct date_range *after = &reading->options.selection.dates;
	if (baseline->paths || !reading->paths || !date_range_is_set(before))
		return;
	if (date_range_meets(before, after->since, (after->until ?: INT64_MAX) - 1))
		argp_error(state, "the two ranges overlap; bound one with --baseline-since and "
				  "--baseline-until, and the other with --since and --until");
	if (g_strv_contains((const char **)reading->paths, "-"))
		argp_error(state,
			   "standard input cannot be read for two ranges; save it in a file");
	baseline->paths = g_strdupv(reading->paths);
}

bool reading_is_for_terminal(const struct reading *reading)
{
	return (!reading->output || path_is_standard_output(reading->output)) &&
	       isatty(STDOUT_FILENO);
}

void reading_default_names(struct reading *reading, bool are_short)
{
	if (!reading->names_are_chosen)
		reading->options.short_names = are_short;
}

static bool is_input(const char *output, const char *path)
{
	return path && output_is_same_file(output, g_str_equal(path, "-") ? "/dev/stdin" : path);
}

bool reading_check_output(const struct reading *reading, const char *output, GError **error)
{
	if (!output || g_str_equal(output, "-") || !g_file_test(output, G_FILE_TEST_IS_REGULAR))
		return true;
	bool is_read = is_input(output, reading->import.program) ||
		       is_input(output, reading->import.symbols);
	for (char **path = reading->paths; path && *path; path++)
		is_read |= is_input(output, *path);
	return !is_read ||
	       fail(error, ERROR_USAGE, "the output would overwrite the input %s", output);
}

static bool load_path(struct reading *reading, const struct import_options *options,
		      const char *path, GError **error)
{
	if (g_str_equal(path, DEFAULT_ARCHIVE) && access(path, F_OK) && errno == ENOENT)
		return fail(error, ERROR_NOT_FOUND,
			    "cannot open %s: %s; name an archive, or make one with `opar record`",
			    path, g_strerror(ENOENT));
	g_autoptr(Input) input = input_open(path, error);
	struct container_summary summary = { 0 };
	struct import_options within = *options;
	within.window = reading->options.selection.dates;
	if (!input ||
	    !import_input(reading->profile, input, &within, &summary, cli_feedback(), error))
		return false;
	reading->summary.version = MAX(reading->summary.version, summary.version);
	reading->summary.nr_faults += summary.nr_faults;
	reading->summary.tables_size += summary.tables_size;
	reading->summary.files_size += summary.files_size;
	reading->summary.nr_pieces += summary.nr_pieces;
	reading->summary.nr_unfinished += summary.nr_unfinished;
	return true;
}

static bool load_paths(struct reading *reading, const struct import_options *options,
		       GError **error)
{
	progress_set_activity("reading");
	fd_raise_limit(); // an import holds each of its binaries open until it has been stored
	reading->profile = profile_new();
	guint nr_paths = g_strv_length(reading->paths);
	if (nr_paths == 1)
		return load_path(reading, options, reading->paths[0], error);

	for (guint i = 0; i < nr_paths; i++) {
		g_autoptr(GError) fault = NULL;
		if (!load_path(reading, options, reading->paths[i], &fault)) {
			cli_say("%s", fault->message);
			reading->nr_unreadable++;
		}
		feedback_progress(cli_feedback(), "reading archives", i + 1, nr_paths);
	}
	reading->profile->incomplete |= reading->nr_unreadable > 0;
	return reading->nr_unreadable < nr_paths ||
	       fail(error, ERROR_INVALID, "none of the %u inputs could be read", nr_paths);
}

static bool load(struct reading *reading, const struct import_options *options, GError **error)
{
	if (!load_paths(reading, options, error))
		return false;
	const char *idle = options->debug_dirs && !reading->enriches ? "--debug-dir"
			   : options->program			     ? "--program"
			   : options->symbols			     ? "--symbols"
								     : NULL;
	if (idle && reading->summary.version)
		feedback_note(cli_feedback(),
			      "%s serves only the files of other profilers; "
			      "`opar enrich` adds debuginfo to an archive",
			      idle);
	return true;
}

bool reading_load(struct reading *reading, GError **error)
{
	return load(reading, &reading->import, error);
}

static void warn_of_losses(const struct reading *reading)
{
	g_autoptr(GPtrArray) losses = quality_list_losses(reading->analysis);
	g_autofree char *input =
		reading->paths[1] ? g_strdup("") : g_strconcat(reading->paths[0], ": ", NULL);
	for (guint i = 0; i < losses->len; i++)
		feedback_note(cli_feedback(), "%s%s", input, (char *)losses->pdata[i]);
}

static bool analyze(struct reading *reading, const struct import_options *import,
		    const struct analysis_options *options, GError **error)
{
	if (!reading_check_output(reading, reading->output, error) || !load(reading, import, error))
		return false;
	progress_set_activity("naming addresses");
	reading->analysis = analysis_new(reading->profile, options, cli_feedback(), error);
	progress_set_activity("adding up");
	if (reading->analysis && !reading->shows_quality)
		warn_of_losses(reading);
	return reading->analysis != NULL;
}

bool reading_analyze_like(struct reading *reading, const struct reading *model, GError **error)
{
	reading->output = model->output;
	reading->borrowed = model->options;
	struct selection *selection = &reading->borrowed.selection;
	if (date_range_is_set(&model->baseline.dates)) {
		selection->dates = model->baseline.dates;
		selection->filters[FILTER_SINCE] = model->baseline.filters[FILTER_SINCE];
		selection->filters[FILTER_UNTIL] = model->baseline.filters[FILTER_UNTIL];
	}
	reading->options.selection.dates = selection->dates;
	return analyze(reading, &model->import, &reading->borrowed, error);
}

bool reading_analyze(struct reading *reading, GError **error)
{
	return analyze(reading, &reading->import, &reading->options, error);
}

GArray *reading_find_routines(const struct reading *reading, char **patterns, GError **error)
{
	g_autoptr(GArray) routines = g_array_new(false, false, sizeof(uint32_t));
	g_autofree bool *is_listed = g_new0(bool, reading->analysis->nr_routines);
	for (; *patterns; patterns++) {
		g_autoptr(GArray) found =
			analysis_find_routines(reading->analysis, *patterns, error);
		if (!found)
			return NULL;
		for (guint i = 0; i < found->len; i++) {
			uint32_t routine = g_array_index(found, uint32_t, i);
			if (!is_listed[routine])
				g_array_append_val(routines, routine);
			is_listed[routine] = true;
		}
	}
	return g_steal_pointer(&routines);
}

int reading_finish(struct reading *reading, GError *error)
{
	int status = error ? cli_fail(error) : reading->nr_unreadable ? EXIT_FAILURE : EXIT_SUCCESS;
	g_clear_error(&error);
	reading_clear(reading);
	return status;
}
