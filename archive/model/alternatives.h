// Where a sample may belong to any of several functions, its function's name says so:
// "encode or decode". Being a name, that reaches every output and slim archives.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define NAME_SEPARATOR " or "
#define NAME_OTHERS NAME_SEPARATOR "others" // ends a name whose further alternatives are not known

static inline bool name_is_ambiguous(const char *name)
{
	return strstr(name, NAME_SEPARATOR);
}

/** Returns the names that @name offers, which the caller frees. Most offer only themselves. */
static inline char **name_alternatives(const char *name)
{
	return g_strsplit(name, NAME_SEPARATOR, -1);
}

/** Returns a copy of @name without NAME_OTHERS, or NULL if it does not end so. */
static inline char *name_without_others(const char *name)
{
	return g_str_has_suffix(name, NAME_OTHERS)
		       ? g_strndup(name, strlen(name) - strlen(NAME_OTHERS))
		       : NULL;
}
