// What opens a text report: what was recorded, and how complete it is.
#pragma once

#include "analyze/analysis.h"
#include "formats/out/encoders/text_table.h"

/** Writes a few lines, and no blank one after them. */
void text_write_facts(const struct analysis *analysis, struct text_style style, FILE *out);

/** Writes one wrapped line of them: "Label:    text". */
void text_write_fact(struct text_style style, FILE *out, const char *label, const char *format, ...)
	G_GNUC_PRINTF(4, 5);
