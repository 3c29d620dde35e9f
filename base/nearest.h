// "Did you mean ...?"
#pragma once

#include <glib.h>

/**
 * Returns " (did you mean A or B?)" for the few of @names (strings) that hold @wanted or are a
 * slip of the finger away from it, or "" if none is. The caller frees it.
 */
char *nearest_hint(const char *wanted, const GPtrArray *names);
