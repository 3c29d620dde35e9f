// The samples of a report's listed rows, by source file and line. The report must have details.
#pragma once

#include "analyze/views/apps/report.h"

struct op_line {
	GArray *counts;
	GPtrArray *entries; // the rows whose symbols begin here, or NULL
};

struct op_file {
	const char *path;
	GArray *objects; // of uint32_t: those whose samples lie in it
	GArray *counts;
	uint64_t samples;  // in all classes
	GHashTable *lines; // a number to its struct op_line; 0 has the samples without a line
};

/** Returns the files (struct op_file) that have samples, heaviest first. */
GPtrArray *op_files_gather(const struct app_report *report);

/** NULL if the line has neither samples nor entries. */
static inline const struct op_line *op_file_line(const struct op_file *file, uint32_t number)
{
	return g_hash_table_lookup(file->lines, GUINT_TO_POINTER(number));
}

/** Returns the indexes (uint32_t) of the routines of the named rows, each once. */
GArray *op_routines(const struct app_report *report);
