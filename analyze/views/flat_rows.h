// The selected samples as the rows of one wide table, for databases. Samples that would read the
// same there are one row, whatever their addresses and thread ids.
#pragma once

#include "analyze/sums/paths.h"

#define BUCKET_UNTIMED INT64_MIN

struct flat_row {
	int64_t bucket; // its start in nanoseconds since 1970, or BUCKET_UNTIMED
	uint32_t event, source, labels;
	uint32_t thread;     // the first of its process that has its name
	uint32_t path;	     // by routine
	uint32_t file, line; // of the leaf
	uint32_t unused;
};

struct flat_rows {
	struct paths paths;
	struct table rows; // of struct flat_row, in order of first appearance
	GArray *costs;	   // of struct cost, by row id
};

/**
 * Buckets last @bucket_size nanoseconds, and begin at multiples of that on the wall clock. A wait's
 * weight is spread over its buckets, and its count is in the first. Fails with ERROR_LIMIT if waits
 * cross too many; @rows must be cleared either way.
 */
bool flat_rows_init(struct flat_rows *rows, const struct analysis *analysis, int64_t bucket_size,
		    GError **error);
void flat_rows_clear(struct flat_rows *rows);
typedef struct flat_rows FlatRows;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlatRows, flat_rows_clear)
