// The layouts of opannotate: the counts of a report beside the texts of an annotation.
#pragma once

#include <stdio.h>

#include "analyze/oprofile/lines.h"

#define OP_LISTING_FILE_TOTAL " * Total samples for file : "

struct op_listing {
	const struct app_report *report; // with details
	const struct annotation *annotation;
	const char *command_line;
	const char *interpretation; // clean text, in lines that each end in a newline
};

/** The comment about the command, the CPU and the events. */
void op_listing_preamble(const struct op_listing *listing, FILE *out);

/** The comment with a file's total, which says so if the text is in doubt or is left out. */
void op_listing_file_total(const struct op_listing *listing, const struct op_file *file, FILE *out);

/** Each line of @file's text, after its counts. */
void op_listing_source(const struct op_listing *listing, const struct op_file *file, FILE *out);

/** The instructions of each named row; @with_source puts the source lines among them. */
void op_listing_assembly(const struct op_listing *listing, bool with_source, FILE *out);
