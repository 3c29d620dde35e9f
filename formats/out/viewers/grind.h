// What the callgrind and cachegrind formats share.
#pragma once

#include "analyze/views/ranking.h"
#include "formats/out/export.h"

/** The self costs by file, function and line, in that order. NULL if one is negative. */
struct ranking *grind_lines(const struct analysis *analysis, const struct export_options *options,
			    const char *format, GError **error);

/** Valgrind's tools spell an unknown name "???". */
static inline const char *grind_name(const char *name)
{
	return *name ? name : "???";
}

/** The "desc:", "cmd:" and "events:" lines. An event's name becomes one word, unlike any other. */
void grind_write_header(FILE *out, const struct analysis *analysis,
			const struct export_options *options);

bool grind_has_cost(const struct analysis *analysis, const struct export_options *options,
		    const struct cost *costs);

/** Ends a line with an amount for each event. */
void grind_write_costs(FILE *out, const struct analysis *analysis,
		       const struct export_options *options, const struct cost *costs);

/** A line of @keyword and each event's total. */
void grind_write_totals(FILE *out, const struct analysis *analysis,
			const struct export_options *options, const char *keyword);
