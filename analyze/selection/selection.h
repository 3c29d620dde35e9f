// Which samples the user wants to see.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/dates.h"

/** A sample must pass every kind of filter that is given, by any one of its values. */
enum filter {
	FILTER_EVENT,	 // a name or glob
	FILTER_PROCESS,	 // a pid, name or glob
	FILTER_THREAD,	 // a tid, name or glob
	FILTER_CPU,	 // a list such as 0,2-3
	FILTER_HOST,	 // a name or glob
	FILTER_LABEL,	 // KEY=GLOB, of the sample or its source; each key given must match
	FILTER_TIME,	 // FROM-TO, in seconds since the earliest source began; either may be empty
	FILTER_SINCE,	 // a time on the wall clock: see selection_settle_dates()
	FILTER_UNTIL,	 // likewise
	FILTER_OBJECT,	 // a path, base name or glob, for the object in which the sample fell
	FILTER_FUNCTION, // a name or glob, for a function anywhere in the stack
	FILTER_FOCUS,	 // a regular expression, likewise
	FILTER_IGNORE,	 // a regular expression that no function in the stack may match
	NR_FILTERS
};

/** As options spell them. */
extern const char *const filter_names[NR_FILTERS];

/** Both ends belong to it. */
struct selected_range {
	int64_t first, last;
};

/** A zeroed selection takes everything. */
struct selection {
	GPtrArray *filters[NR_FILTERS]; // of strings; NULL if not given
	// Of struct selected_range: those filters, parsed. Times are in order, and apart.
	GArray *cpus, *times;
	struct date_range dates;
};

/** Checks @value's syntax (ERROR_USAGE) and adds a copy of it. */
bool selection_add(struct selection *selection, enum filter filter, const char *value,
		   GError **error);

/**
 * Fills the dates from FILTER_SINCE and FILTER_UNTIL, and spells those filters in full, so that
 * they mean the same on another day and in another zone. Fails with ERROR_USAGE.
 */
bool selection_settle_dates(struct selection *selection, int64_t now, GError **error);

void selection_clear(struct selection *selection);

/** Compiles a value of FILTER_FOCUS or FILTER_IGNORE, or fails with ERROR_USAGE. */
GRegex *selection_compile(const char *pattern, GError **error);

/** Returns the selection spelt as options, or "". The caller frees it. */
char *selection_describe(const struct selection *selection);

/** Whether @name is @pattern or, if that has a * or ?, matches it as a glob. */
bool name_matches(const char *pattern, const char *name);

/** Likewise for @name or one of its alternatives, and @pattern may leave out the parameters. */
bool function_matches(const char *pattern, const char *name);

/** Whether any of the filter's values matches @name; true if the filter is not given. */
bool filter_passes(const struct selection *selection, enum filter filter, const char *name);
