// Which of a profile's objects have their files with it, and why the others do not.
#pragma once

#include "analyze/analysis.h"

enum holding {
	HOLDING_STORED,	 // the binary is there
	HOLDING_NAMES,	 // it is not, but the profile has names for its code
	HOLDING_OMITTED, // neither, on request
	HOLDING_MISSING,
};

/** "stored", "names", "omitted" and "missing". */
extern const char *const holding_names[];

struct inventory_item {
	uint32_t object;
	const char *path, *build_id, *kind;
	enum holding holding;
	const char *reason; // how the binary was verified, or why it is not there; may be ""
	bool has_lines;	    // some of its frames have a source line
	int64_t samples;    // that fell in it, over all events
	const GArray *links;
};

/** Returns an array of struct inventory_item, the most sampled first. */
GArray *inventory_build(const struct analysis *analysis);

/**
 * The distinct clean texts that the rows of @table have in their string field at @offset. It is the
 * table of sources, remarks or processes, and only the selected sources count.
 */
GPtrArray *inventory_texts(const struct analysis *analysis, enum table_id table, size_t offset);
