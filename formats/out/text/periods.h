// The table of `opar report --by time`.
#pragma once

#include "analyze/views/periods.h"
#include "formats/out/text/report.h"

/** @heading is that of the entries' column. */
void text_write_periods(const struct text_report *report, const struct periods *periods,
			const char *heading);
