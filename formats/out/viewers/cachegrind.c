// Self costs by line, in the strict form of cachegrind's format that Eclipse reads: single spaces,
// and no blank lines, comments or abbreviated names.
#include "formats/out/viewers/grind.h"

static bool write_cachegrind(const struct analysis *analysis, const struct export_options *options,
			     FILE *out, GError **error)
{
	g_autoptr(Ranking) lines = grind_lines(analysis, options, "cachegrind", error);
	if (!lines)
		return false;
	grind_write_header(out, analysis, options);
	const struct site *last = NULL;
	for (uint32_t i = 0; i < lines->nr_rows; i++) {
		const struct ranking_row *row = &lines->rows[i];
		const struct site *site = &analysis->sites[row->site];
		if (!grind_has_cost(analysis, options, row->self))
			continue;
		bool new_file = !last || last->file != site->file;
		if (new_file)
			fprintf(out, "fl=%s\n", grind_name(analysis_text(analysis, site->file)));
		if (new_file || last->routine != site->routine)
			fprintf(out, "fn=%s\n", grind_name(analysis->routines[site->routine].name));
		fprintf(out, "%u", site->line);
		grind_write_costs(out, analysis, options, row->self);
		last = site;
	}
	grind_write_totals(out, analysis, options, "summary:");
	return true;
}

const struct export_format export_cachegrind = {
	.name = "cachegrind",
	.summary = "self costs by line, for cg_annotate and Eclipse",
	.heeds = EXPORT_MEASURE,
	.write = write_cachegrind,
};
