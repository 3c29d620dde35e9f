// The lines that open a report for people: where to look, what is missing, and what to run next.
#pragma once

#include "formats/out/text/report.h"

/** @inputs are the paths that were read, NULL-terminated. Ends with a blank line, if it writes. */
void text_write_findings(const struct text_report *report, char *const *inputs);
