// opar export: a profile in another program's format.
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/exporting.h"

enum {
	OPTION_WEIGHT = 256,
	OPTION_SAMPLES,
	OPTION_BUCKET,
};

static const struct argp_option options[] = {
	{ "format", 'f', "FORMAT", 0, "One of those listed below" },
	{ "output", 'o', "FILE", 0, "Write to FILE, not to standard output" },
	{ "weight", OPTION_WEIGHT, NULL, 0,
	  "Where a row has one number: the event's unit (the default if samples differ in "
	  "weight)" },
	{ "samples", OPTION_SAMPLES, NULL, 0,
	  "Where a row has one number: count samples, whatever they weigh" },
	{ "bucket", OPTION_BUCKET, "TIME", 0,
	  "csv, ndjson: the length of a time bucket (10s); json: add rows over time" },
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
	struct exporting *exporting = state->input;
	switch (key) {
	case 'f':
		exporting->format = parse_format(state, text);
		return 0;
	case OPTION_WEIGHT:
		exporting->measure = MEASURE_WEIGHT;
		return 0;
	case OPTION_SAMPLES:
		exporting->measure = MEASURE_SAMPLES;
		return 0;
	case OPTION_BUCKET:
		exporting->options.bucket_size = argument_duration(state, text);
		return 0;
	case ARGP_KEY_SUCCESS:
		if (exporting->options.bucket_size)
			exporting_note_idle(exporting, EXPORT_BUCKET, "bucket");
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

static int run(int argc, char **argv)
{
	struct exporting exporting = { 0 };
	exporting_parse(&exporting, &parser, argc, argv);
	GError *error = NULL;
	exporting_write(&exporting, &error);
	return exporting_finish(&exporting, error);
}

const struct command command_export = { "export", "Write XML, JSON, flame graphs and other formats",
					run };
