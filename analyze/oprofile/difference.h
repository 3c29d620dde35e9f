// The rows of two reports, side by side. Classes are paired by position, since the threads of two
// runs have other numbers.
#pragma once

#include "analyze/views/apps/report.h"

/** One symbol of one application. Either side may be NULL. */
struct op_change {
	const struct app_row *before, *after;
};

/**
 * Returns the changes that reach @threshold percent on either side, in the order that the later
 * report was asked for. Fails if the reports differ in their number of classes or in their axes.
 */
GArray *op_difference(const struct app_report *before, const struct app_report *after,
		      double threshold, GError **error);

/** By how many percent the symbol's share of @class grew; 0 if it had none. Needs both sides. */
double op_change_percent(const struct op_change *change, const struct app_report *before,
			 const struct app_report *after, uint32_t class);
