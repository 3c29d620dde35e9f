// Gives locations the names that say that their code may be another function's.
#pragma once

#include "archive/model/alternatives.h"
#include "archive/model/profile.h"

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
