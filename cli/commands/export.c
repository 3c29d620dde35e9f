// opar export: a profile in another program's format.
#include "formats/out/export.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/common/progress.h"
#include "cli/common/reading.h"

struct export_request {
	struct reading reading, baseline;
	const struct export_format *format;
	struct export_options options;
	enum measure measure;
	char *title;
};

enum {
	OPTION_WEIGHT = 256,
	OPTION_SAMPLES,
	OPTION_INVERTED,
	OPTION_BASELINE,
	OPTION_TITLE,
	OPTION_TOP,
	OPTION_BUCKET,
	OPTION_SOURCE_DIR,
	OPTION_SOURCE_MAP,
	OPTION_NO_ASSEMBLY,
};

static const struct argp_option options[] = {
	{ "format", 'f', "FORMAT", 0, "One of those listed below" },
	{ "output", 'o', "FILE", 0, "Write to FILE, not to standard output" },
	{ "weight", OPTION_WEIGHT, NULL, 0,
	  "Where a row has one number: the event's unit (the default if samples differ in "
	  "weight)" },
	{ "samples", OPTION_SAMPLES, NULL, 0,
	  "Where a row has one number: count samples, whatever they weigh" },
	{ "inverted", OPTION_INVERTED, NULL, 0,
	  "svg, html, folded, grafana: start from the leaves" },
	{ "baseline", OPTION_BASELINE, "ARCHIVE", 0, "svg, html: show what changed since ARCHIVE" },
	{ "title", OPTION_TITLE, "TEXT", 0, "svg, html, xml, speedscope, firefox: the heading" },
	{ "top", OPTION_TOP, "N", 0, "openmetrics, html: how many functions to give in detail" },
	{ "bucket", OPTION_BUCKET, "TIME", 0,
	  "csv, ndjson: the length of a time bucket (10s); json: add rows over time" },
	{ "no-assembly", OPTION_NO_ASSEMBLY, NULL, 0,
	  "html: leave out the instructions, which is faster" },
	{ "source-dir", OPTION_SOURCE_DIR, "DIR", 0, "html: look for source files in DIR" },
	{ "source-map", OPTION_SOURCE_MAP, "FROM=TO", 0,
	  "html: look under TO for source files that were built under FROM" },
	{ 0 },
};

static const struct export_format *parse_format(struct argp_state *state, const char *text)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (const struct export_format *const *format = export_formats(); *format; format++)
		g_ptr_array_add(names, (char *)(*format)->name);
	return export_formats()[argument_choice(state, text, (const char **)names->pdata,
						names->len)];
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct export_request *request = state->input;
	switch (key) {
	case 'f':
		request->format = parse_format(state, text);
		return 0;
	case OPTION_WEIGHT:
		request->measure = MEASURE_WEIGHT;
		return 0;
	case OPTION_SAMPLES:
		request->measure = MEASURE_SAMPLES;
		return 0;
	case OPTION_INVERTED:
		request->options.inverted = true;
		return 0;
	case OPTION_BASELINE:
		argument_append(&request->baseline.paths, text);
		return 0;
	case OPTION_TITLE:
		g_free(request->title);
		request->options.title = request->title = text_clean(text);
		return 0;
	case OPTION_TOP:
		request->options.top = argument_number(state, text, 1, UINT32_MAX);
		return 0;
	case OPTION_BUCKET:
		request->options.bucket_size = argument_duration(state, text);
		return 0;
	case OPTION_NO_ASSEMBLY:
		request->options.no_assembly = true;
		return 0;
	case OPTION_SOURCE_DIR:
		argument_source_dir(state, text, &request->options.source_dirs);
		return 0;
	case OPTION_SOURCE_MAP:
		argument_source_map(state, text, &request->options.source_maps);
		return 0;
	case ARGP_KEY_END:
		reading_default_baseline(state, &request->baseline, &request->reading);
		if (!request->format)
			argp_error(state, "which format? Give --format, such as --format json");
		else if (request->baseline.paths && !(request->format->flags & EXPORT_DIFFERENTIAL))
			argp_error(state, "%s cannot show a difference; see `opar diff`",
				   request->format->name);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static char *list_formats(int key, const char *text, void *input)
{
	if (key != ARGP_KEY_HELP_POST_DOC)
		return (char *)text;
	GString *list = g_string_new("Formats:\n");
	for (const struct export_format *const *format = export_formats(); *format; format++)
		g_string_append_printf(list, "  %-12s  %s\n", (*format)->name, (*format)->summary);
	return g_string_free(list, false);
}

static const struct argp parser = {
	options,
	parse_option,
	"--format FORMAT [ARCHIVE...]",
	"Write a profile for a viewer, a dashboard or a script.",
	.help_filter = list_formats,
};

static void note_idle_options(const struct export_format *format,
			      const struct export_options *given)
{
	const struct {
		const char *name;
		enum export_option option;
		bool is_given;
	} all[] = {
		{ "--inverted", EXPORT_INVERTED, given->inverted },
		{ "--title", EXPORT_TITLE, given->title },
		{ "--top", EXPORT_TOP, given->top },
		{ "--bucket", EXPORT_BUCKET, given->bucket_size },
		{ "--no-assembly", EXPORT_NO_ASSEMBLY, given->no_assembly },
		{ "--source-dir", EXPORT_SOURCES, given->source_dirs },
		{ "--source-map", EXPORT_SOURCES, given->source_maps },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		if (all[i].is_given && !(format->heeds & all[i].option))
			feedback_note(cli_feedback(), "%s has no effect on %s", all[i].name,
				      format->name);
}

static void note_omissions(const struct export_format *format, const struct analysis *analysis)
{
	if (format->flags & EXPORT_ONE_EVENT && analysis->nr_events > 1)
		feedback_note(cli_feedback(),
			      "%s holds one event, so this is %s alone; --event picks another, "
			      "such as %s",
			      format->name, analysis->events[0].name, analysis->events[1].name);
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		if (format->flags & EXPORT_NO_ARCS && analysis->events[i].shape == SHAPE_ARCS &&
		    !(i && format->flags & EXPORT_ONE_EVENT))
			feedback_note(
				cli_feedback(),
				"this profile has arcs, which are not stacks, so %s gets their "
				"functions without callers; callgrind and json keep arcs",
				format->name);
}

static bool export(struct export_request *request, GError **error)
{
	const struct export_format *format = request->format;
	g_auto(Output) output = { 0 };
	if (!reading_check_output(&request->reading, request->reading.output, error) ||
	    !reading_check_output(&request->baseline, request->reading.output, error) ||
	    !output_open(&output, request->reading.output, error))
		return false;
	if (format->flags & EXPORT_BINARY && output.width)
		return fail(error, ERROR_USAGE,
			    "%s is not for a terminal; redirect it, or name a file with -o",
			    format->name);
	reading_default_names(&request->reading, g_str_equal(format->name, "html") ||
							 g_str_equal(format->name, "svg"));
	request->reading.options.heap_blocks = format->flags & EXPORT_HEAP_BLOCKS;
	request->reading.options.with_wall = g_str_equal(format->name, "html");
	if (!reading_analyze(&request->reading, error) ||
	    (request->baseline.paths &&
	     !reading_analyze_like(&request->baseline, &request->reading, error)))
		return false;
	request->options.inputs = request->reading.paths;
	request->options.baseline = request->baseline.analysis;
	const struct analysis *analysis = request->reading.analysis;
	note_idle_options(format, &request->options);
	note_omissions(format, analysis);
	if (format->heeds & EXPORT_MEASURE)
		measure_choose(analysis, request->measure, request->options.by_weight);
	progress_set_activity("writing");
	return format->write(analysis, &request->options, output.file, error) &&
	       output_finish(&output, error);
}

static int run(int argc, char **argv)
{
	struct export_request request = { 0 };
	reading_parse(&parser, READING_INPUTS | READING_ANALYSIS | READING_BASELINE, argc, argv,
		      &request.reading, &request);
	GError *error = NULL;
	export(&request, &error);
	request.reading.nr_unreadable += request.baseline.nr_unreadable;
	reading_clear(&request.baseline);
	g_strfreev(request.options.source_dirs);
	g_strfreev(request.options.source_maps);
	g_free(request.title);
	return reading_finish(&request.reading, error);
}

const struct command command_export = { "export", "Write XML, JSON, flame graphs and other formats",
					run };
