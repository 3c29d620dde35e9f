// Where a sample may belong to any of several functions, its function's name says so:
// "encode or decode". Being a name, that reaches every output and slim archives.
#pragma once

#include "archive/model/profile.h"

#define NAME_SEPARATOR " or "

static inline bool name_is_ambiguous(const char *name)
{
	return strstr(name, NAME_SEPARATOR);
}

/** Returns the names that @name offers, which the caller frees. Most offer only themselves. */
static inline char **name_alternatives(const char *name)
{
	return g_strsplit(name, NAME_SEPARATOR, -1);
}

/** The function that holds the code at @location. */
uint32_t location_outermost_function(const struct profile *names, uint32_t location);

/** The location that says only that function, with no line. 0 gives 0. */
uint32_t location_whole_function(struct profile *names, uint32_t location);

/**
 * Returns a copy of @location in which the outermost function has the alternatives @outer after its
 * name, and those inlined into it have @inner.
 */
uint32_t location_add_alternatives(struct profile *names, uint32_t location, const char *outer,
				   const char *inner);
