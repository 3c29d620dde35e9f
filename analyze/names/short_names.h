// Function names for people: `std::map<…>::operator[]`. docs/reference/names.md gives the rules.
#pragma once

#include <glib.h>

#define NAME_ELLIPSIS "…"

/** Returns @name with all folded that can be, which the caller frees. */
char *name_shorten(const char *name);

/**
 * Replaces each of @names with its short form, which @texts keeps unless it is the name itself.
 * Names that differ still do, by as little as it takes.
 */
void names_shorten(const char **names, size_t count, GStringChunk *texts);
