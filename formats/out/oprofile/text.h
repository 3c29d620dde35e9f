// The text layouts of opreport. Each has one pair of columns for each class of the report.
#pragma once

#include <stdio.h>

#include "analyze/views/apps/report.h"

struct op_text_options {
	bool no_header, addresses, lines, accumulated, global_percent;
};

#define OP_PERCENT_SIZE 32

/** Spells a percentage in seven columns, as OProfile does, and returns @text. */
const char *op_format_percent(char text[OP_PERCENT_SIZE], double percent, bool with_sign);

/** The lines about the CPU, the events and the classes, each after @prefix. */
void op_text_preamble(const struct app_report *report, const char *prefix, FILE *out);

/** Applications, each with its images. */
void op_text_images(const struct app_report *report, const struct op_text_options *options,
		    FILE *out);

/** Symbols, with their details or their callers and callees if the report has those. */
void op_text_symbols(const struct app_report *report, const struct op_text_options *options,
		     FILE *out);

/** @changes are from op_difference(). */
void op_text_difference(const struct app_report *before, const struct app_report *after,
			const GArray *changes, const struct op_text_options *options, FILE *out);
