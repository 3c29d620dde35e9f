#include "cli/common/exporting.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/common/progress.h"

#define PAGE_KEY 0x10000 // plus an enum export_option

// Other formats heed some of them too.
static const struct argp_option page_options[] = {
	{ "inverted", PAGE_KEY + EXPORT_INVERTED, NULL, 0, "Start at the leaves" },
	{ "baseline", PAGE_KEY + EXPORT_BASELINE, "ARCHIVE", 0, "Show what changed since ARCHIVE" },
	{ "title", PAGE_KEY + EXPORT_TITLE, "TEXT", 0, "The heading" },
	{ "top", PAGE_KEY + EXPORT_TOP, "N", 0, "How many functions to give in detail" },
	{ "no-assembly", PAGE_KEY + EXPORT_NO_ASSEMBLY, NULL, 0,
	  "Leave out the instructions, which is faster" },
	{ "source-dir", PAGE_KEY + EXPORT_SOURCE_DIR, "DIR", 0, "Look for source files in DIR" },
	{ "source-map", PAGE_KEY + EXPORT_SOURCE_MAP, "FROM=TO", 0,
	  "Look under TO for source files that were built under FROM" },
	{ 0 },
};

static error_t parse_page_option(int key, char *text, struct argp_state *state)
{
	struct exporting *exporting = state->input;
	struct export_options *options = &exporting->options;
	switch (key) {
	case PAGE_KEY + EXPORT_INVERTED:
		options->inverted = true;
		break;
	case PAGE_KEY + EXPORT_BASELINE:
		argument_append(&exporting->baseline.paths, text);
		break;
	case PAGE_KEY + EXPORT_TITLE:
		g_free(exporting->title);
		options->title = exporting->title = text_clean(text);
		break;
	case PAGE_KEY + EXPORT_TOP:
		options->top = argument_number(state, text, 1, UINT32_MAX);
		break;
	case PAGE_KEY + EXPORT_NO_ASSEMBLY:
		options->no_assembly = true;
		break;
	case PAGE_KEY + EXPORT_SOURCE_DIR:
		argument_source_dir(state, text, &options->source_dirs);
		break;
	case PAGE_KEY + EXPORT_SOURCE_MAP:
		argument_source_map(state, text, &options->source_maps);
		break;
	case ARGP_KEY_END:
		reading_default_baseline(state, &exporting->baseline, &exporting->reading);
		if (!exporting->format)
			argp_error(state, "which format? Give --format, such as --format json");
		else if (exporting->baseline.paths && !(exporting->format->heeds & EXPORT_BASELINE))
			argp_error(state, "%s cannot show a difference; see `opar diff`",
				   exporting->format->name);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	exporting->given |= key - PAGE_KEY;
	return 0;
}

/** Ends the help of an option with the formats that heed it. */
static char *add_formats(int key, const char *text, void *input)
{
	if (!(key & PAGE_KEY))
		return (char *)text;
	g_autoptr(GString) names = g_string_new(NULL);
	for (const struct export_format *const *format = export_formats(); *format; format++)
		if ((*format)->heeds & (key - PAGE_KEY))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       (*format)->name);
	return g_strdup_printf("%s (%s)", text, names->str);
}

void exporting_note_idle(const struct exporting *exporting, enum export_option option,
			 const char *name)
{
	if (!(exporting->format->heeds & option))
		feedback_note(cli_feedback(), "--%s has no effect on %s", name,
			      exporting->format->name);
}

void exporting_parse(struct exporting *exporting, const struct argp *argp, int argc, char **argv)
{
	struct argp page = { page_options, parse_page_option,
			     .help_filter = exporting->format ? NULL : add_formats };
	struct argp whole = *argp;
	whole.children = (const struct argp_child[]){ { &page }, { 0 } };
	reading_parse(&whole, READING_INPUTS | READING_ANALYSIS | READING_BASELINE, argc, argv,
		      &exporting->reading, exporting);
	for (const struct argp_option *option = page_options; option->name; option++)
		if (exporting->given & option->key)
			exporting_note_idle(exporting, option->key - PAGE_KEY, option->name);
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

bool exporting_write(struct exporting *exporting, GError **error)
{
	const struct export_format *format = exporting->format;
	g_auto(Output) output = { 0 };
	if (!reading_check_output(&exporting->reading, exporting->reading.output, error) ||
	    !reading_check_output(&exporting->baseline, exporting->reading.output, error) ||
	    !output_open(&output, exporting->reading.output, error))
		return false;
	if (format->flags & EXPORT_BINARY && output.style.width)
		return fail(error, ERROR_USAGE,
			    "%s is not for a terminal; redirect it, or name a file with -o",
			    format->name);
	reading_default_names(&exporting->reading, format->flags & EXPORT_SHORT_NAMES);
	exporting->reading.options.heap_blocks = format->flags & EXPORT_HEAP_BLOCKS;
	exporting->reading.options.with_wall = format->flags & EXPORT_WALL;
	if (!reading_analyze(&exporting->reading, error) ||
	    (exporting->baseline.paths &&
	     !reading_analyze_like(&exporting->baseline, &exporting->reading, error)))
		return false;
	exporting->options.inputs = exporting->reading.paths;
	exporting->options.baseline = exporting->baseline.analysis;
	const struct analysis *analysis = exporting->reading.analysis;
	note_omissions(format, analysis);
	if (format->heeds & EXPORT_MEASURE)
		measure_choose(analysis, exporting->measure, exporting->options.by_weight);
	progress_set_activity("writing");
	return format->write(analysis, &exporting->options, output.file, error) &&
	       output_finish(&output, error);
}

int exporting_finish(struct exporting *exporting, GError *error)
{
	exporting->reading.nr_unreadable += exporting->baseline.nr_unreadable;
	reading_clear(&exporting->baseline);
	g_strfreev(exporting->options.source_dirs);
	g_strfreev(exporting->options.source_maps);
	g_free(exporting->title);
	return reading_finish(&exporting->reading, error);
}
