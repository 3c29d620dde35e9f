// The preamble of every text report, and the summary by image.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/out/oprofile/text.h"

#define CLASS_WIDTH 17

const char *op_format_percent(char text[OP_PERCENT_SIZE], double percent, bool with_sign)
{
	if (percent == 0)
		snprintf(text, OP_PERCENT_SIZE, "%7s", "0");
	else if (fabs(percent) > 0.001)
		snprintf(text, OP_PERCENT_SIZE, with_sign ? "%+7.4f" : "%7.4f", percent);
	else
		snprintf(text, OP_PERCENT_SIZE, with_sign ? "%+7.1e" : "%7.1e", percent);
	if (g_str_has_prefix(text, "100."))
		text[strlen(text) - 1] = '\0';
	return text;
}

static void write_cpu(const struct analysis *analysis, const char *prefix, FILE *out)
{
	const struct source *source = app_first_source(analysis->profile);
	uint32_t name = source->cpu_model ?: source->architecture;
	g_autofree char *mhz = app_source_mhz(analysis->profile, source);
	fprintf(out, "%sCPU: %s", prefix, name ? analysis_text(analysis, name) : "unknown");
	if (strcmp(mhz, "0") != 0)
		fprintf(out, ", speed %s MHz (estimated)", mhz);
	fputc('\n', out);
}

/** Returns the id of a class on the finest axis that varies, after that axis's word in @words. */
static char *spell_id(const struct app_report *report, uint32_t index, const char *const words[3])
{
	const bool *varies = report->varies;
	enum app_axis axis = varies[AXIS_CPU] ? AXIS_CPU : varies[AXIS_TID] ? AXIS_TID : AXIS_TGID;
	int32_t id = app_class_id(app_report_class(report, index), axis);
	return g_strdup_printf(id < 0 ? "%sall" : "%s%d", words[axis - AXIS_TGID], id);
}

void op_text_preamble(const struct app_report *report, const char *prefix, FILE *out)
{
	write_cpu(report->analysis, prefix, out);
	for (unsigned i = 0; i < report->classes->len; i++) {
		uint32_t index = app_report_class(report, i)->setup;
		const struct app_setup *setup = app_report_setup(report, index);
		if (i && index == app_report_class(report, i - 1)->setup)
			continue;
		fprintf(out,
			"%sCounted %s events (%s) with a unit mask of 0x%02" PRIx64
			" (%s) count %" PRIu64 "\n",
			prefix, setup->name,
			*setup->description ? setup->description : "No description", setup->mask,
			setup->mask ? "No description" : "No unit mask", setup->count);
	}
	if (report->classes->len < 2 || report->varies[AXIS_EVENT])
		return;
	static const char *const words[] = { "Processes with a thread group ID of ",
					     "Processes with a thread ID of ", "Samples on CPU " };
	for (unsigned i = 0; i < report->classes->len; i++) {
		g_autofree char *line = spell_id(report, i, words);
		fprintf(out, "%s%s\n", prefix, line);
	}
}

static char *class_name(const struct app_report *report, uint32_t index)
{
	const struct app_setup *setup =
		app_report_setup(report, app_report_class(report, index)->setup);
	if (report->varies[AXIS_CPU] || report->varies[AXIS_TID] || report->varies[AXIS_TGID])
		return spell_id(report, index, (const char *[]){ "tgid:", "tid:", "cpu:" });
	return g_strdup_printf("%s:%" PRIu64, setup->name, setup->count);
}

static void write_heading(const struct app_report *report, const char *indent, FILE *out)
{
	fputs(indent, out);
	for (unsigned i = 0; i < report->classes->len; i++) {
		g_autofree char *name = class_name(report, i);
		if (g_utf8_strlen(name, -1) > CLASS_WIDTH)
			memcpy(g_utf8_offset_to_pointer(name, CLASS_WIDTH - strlen("...")), "...",
			       sizeof("..."));
		fprintf(out, "%*s|", CLASS_WIDTH, name);
	}
	const char *const cells[] = { "  samples|      %|", "------------------" };
	for (size_t line = 0; line < G_N_ELEMENTS(cells); line++) {
		fprintf(out, "\n%s", indent);
		for (unsigned i = 0; i < report->classes->len; i++)
			fputs(cells[line], out);
	}
	fputc('\n', out);
}

static void write_row(const struct app_report *report, const char *indent, const GArray *counts,
		      const GArray *whole, const char *path, FILE *out)
{
	char percent[OP_PERCENT_SIZE];
	fputs(indent, out);
	for (unsigned i = 0; i < report->classes->len; i++)
		fprintf(out, "%9" PRId64 " %s ",
			app_shown_count(report, i, app_counts_get(counts, i)),
			op_format_percent(percent, app_counts_percent(counts, whole, i), false));
	fprintf(out, "%s\n", app_shown_path(&report->options, path));
}

static void write_dependents(const struct app_report *report, const struct app_owner *owner,
			     const struct op_text_options *options, FILE *out)
{
	const struct app_module *first = owner->modules->pdata[0];
	if (owner->modules->len == 1 && first->image == owner->app)
		return;
	if (!options->no_header)
		write_heading(report, "\t", out);
	const GArray *whole = options->global_percent ? report->counts : owner->counts;
	for (unsigned i = 0; i < owner->modules->len; i++) {
		const struct app_module *module = owner->modules->pdata[i];
		if (app_counts_reach(module->counts, whole, report->options.threshold))
			write_row(report, "\t", module->counts, whole, module->image, out);
	}
}

void op_text_images(const struct app_report *report, const struct op_text_options *options,
		    FILE *out)
{
	if (!options->no_header) {
		op_text_preamble(report, "", out);
		write_heading(report, "", out);
	}
	for (unsigned i = 0; i < report->owners->len; i++) {
		const struct app_owner *owner = report->owners->pdata[i];
		if (!app_counts_reach(owner->counts, report->counts, report->options.threshold))
			continue;
		write_row(report, "", owner->counts, report->counts, owner->app, out);
		write_dependents(report, owner, options, out);
	}
}
