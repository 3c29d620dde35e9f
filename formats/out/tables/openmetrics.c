// The top functions as OpenMetrics gauges. There are no timestamps, so that the text is also valid
// in Prometheus's older format, and for the node exporter's textfile collector.
#include <inttypes.h>

#include "analyze/quality/quality.h"
#include "analyze/views/top_functions.h"
#include "formats/out/encoders/scalars.h"
#include "formats/out/export.h"

#define DEFAULT_TOP 20
#define MAX_LABEL_LENGTH 200 // characters
#define DIGEST_LENGTH 12

static void write_label(FILE *out, const char *start, const char *value)
{
	fputs(start, out);
	if (g_utf8_strlen(value, -1) <= MAX_LABEL_LENGTH) {
		write_quoted(out, value);
		return;
	}
	// Two names that begin alike must stay two series.
	g_autofree char *head = g_utf8_substring(value, 0, MAX_LABEL_LENGTH - DIGEST_LENGTH - 1);
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, value, -1);
	g_autofree char *shortened = g_strdup_printf("%s~%.*s", head, DIGEST_LENGTH, digest);
	write_quoted(out, shortened);
}

static void write_family(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

static void write_value(FILE *out, const char *name, const struct event *event,
			const struct routine *routine, int64_t value)
{
	fputs(name, out);
	write_label(out, "{event=", event->name);
	write_label(out, ",unit=", event->unit);
	if (routine) {
		write_label(out, ",function=", routine->name);
		write_label(out, ",object=", routine->object_path);
		write_label(out, ",file=", routine->file);
	}
	fprintf(out, "} %" PRId64 "\n", value);
}

static void write_functions(FILE *out, const GArray *gauges, bool inclusive, bool weight)
{
	static const struct routine others = { "[other]", "", "", "" };
	g_autofree char *name =
		g_strdup_printf("opar_function_%s_%s", inclusive ? "inclusive" : "self",
				weight ? "weight" : "samples");
	g_autofree char *help = g_strdup_printf("%s in the function%s.",
						weight ? "Cost, in the event's unit," : "Samples",
						inclusive ? " and in what it calls" : " itself");
	write_family(out, name, help);
	for (guint i = 0; i < gauges->len; i++) {
		const struct top_row *gauge = &g_array_index(gauges, struct top_row, i);
		struct cost cost = inclusive ? gauge->total : gauge->self;
		if (gauge->routine || !inclusive)
			write_value(out, name, gauge->event, gauge->routine ?: &others,
				    weight ? cost.weight : cost.samples);
	}
}

static void write_quality(FILE *out, const struct analysis *analysis)
{
	static const struct {
		const char *name, *help;
		size_t offset;
	} flaws[] = {
		{ "opar_lost_weight", "An estimate of the cost of the samples that were lost.",
		  offsetof(struct event_quality, lost_weight) },
		{ "opar_truncated_weight", "The cost in stacks that were cut short.",
		  offsetof(struct event_quality, truncated) },
		{ "opar_unwind_failed_weight", "The cost in stacks that were not fully unwound.",
		  offsetof(struct event_quality, unwind_failed) },
		{ "opar_unnamed_weight", "The cost in code without a name.",
		  offsetof(struct event_quality, unnamed) },
	};
	const struct event *events = analysis->events, *end = events + analysis->nr_events;
	for (size_t i = 0; i < G_N_ELEMENTS(flaws); i++) {
		write_family(out, flaws[i].name, flaws[i].help);
		for (const struct event *event = events; event < end; event++)
			write_value(out, flaws[i].name, event, NULL,
				    G_STRUCT_MEMBER(int64_t,
						    quality_of(analysis, event - analysis->events),
						    flaws[i].offset));
	}
	write_family(out, "opar_audit_agrees",
		     "1 if the samples agree with the kernel's count, and 0 if they do not.");
	for (const struct event *event = events; event < end; event++)
		if (quality_of(analysis, event - analysis->events)->audit.verdict != AUDIT_NONE)
			write_value(out, "opar_audit_agrees", event, NULL,
				    quality_of(analysis, event - analysis->events)->audit.verdict !=
					    AUDIT_DISAGREES);
}

static void write_totals(FILE *out, const struct analysis *analysis)
{
	const struct event *events = analysis->events;
	write_family(out, "opar_samples", "Selected samples of the event.");
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		write_value(out, "opar_samples", &events[i], NULL, events[i].total.samples);
	write_family(out, "opar_weight", "Their cost, in the event's unit.");
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		write_value(out, "opar_weight", &events[i], NULL, events[i].total.weight);

	const struct {
		const char *name, *help;
		int64_t value;
	} facts[] = {
		{ "opar_lost_samples", "Samples that were lost.", analysis->quality.lost },
		{ "opar_truncated_samples", "Samples whose stack was cut short.",
		  analysis->quality.truncated },
		{ "opar_unnamed_samples", "Samples in code without a name.",
		  analysis->quality.unnamed },
		{ "opar_complete", "1 if no input was cut or damaged.",
		  analysis->quality.complete },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
		write_family(out, facts[i].name, facts[i].help);
		fprintf(out, "%s %" PRId64 "\n", facts[i].name, facts[i].value);
	}
	write_family(out, "opar_start_time_seconds", "When the recording began; 0 if unknown.");
	fprintf(out, "opar_start_time_seconds %.3f\n", (double)analysis->start_time / 1e9);
	write_family(out, "opar_duration_seconds", "How long the recording lasted.");
	fprintf(out, "opar_duration_seconds %.3f\n", (double)analysis->duration / 1e9);
}

static bool write_openmetrics(const struct analysis *analysis, const struct export_options *options,
			      FILE *out, GError **error)
{
	g_autoptr(GArray) gauges = top_functions(analysis, options->top ?: DEFAULT_TOP);
	write_totals(out, analysis);
	write_quality(out, analysis);
	for (int inclusive = 0; inclusive < 2; inclusive++)
		for (int weight = 0; weight < 2; weight++)
			write_functions(out, gauges, inclusive, weight);
	fputs("# EOF\n", out);
	return true;
}

const struct export_format export_openmetrics = {
	.name = "openmetrics",
	.summary = "gauges of the top functions, for Prometheus",
	.heeds = EXPORT_TOP,
	.write = write_openmetrics,
};
