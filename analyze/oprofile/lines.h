// The samples of a report's listed rows, by source file and line. The report must have details.
#pragma once

#include "analyze/views/annotate/annotate.h"
#include "analyze/views/apps/report.h"

struct op_line {
	GArray *counts;
	GPtrArray *entries; // the rows whose symbols begin here, or NULL
};

struct op_file {
	const char *path;
	enum source_state state;	// the worst of its texts'
	const struct source_file *text; // NULL if it is missing
	GArray *counts;
	uint64_t samples;  // in all classes
	GHashTable *lines; // a number to its struct op_line; 0 has the samples without a line
};

/** Returns the files (struct op_file) that have samples, heaviest first. */
GPtrArray *op_files_gather(const struct app_report *report, const struct annotation *annotation);

/** NULL if the line has neither samples nor entries. */
static inline const struct op_line *op_file_line(const struct op_file *file, uint32_t number)
{
	return g_hash_table_lookup(file->lines, GUINT_TO_POINTER(number));
}

/** Returns the indexes (uint32_t) of the routines of the named rows, each once. */
GArray *op_routines(const struct app_report *report);
