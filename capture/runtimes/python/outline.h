// The classes and functions of a source file. Before 3.11 a frame does not lead to its function's
// qualified name, which is a matter of where the function stands in its file.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define LIMIT_OUTLINE_DEPTH 100 // which is Python's own

struct outline;

struct outline *outline_new(const char *text, size_t size);
void outline_free(void *data); // an outline, or NULL

/** About how many bytes it takes. */
size_t outline_size(const struct outline *outline);

/**
 * Puts the scopes around it before @name, the code that begins at @line. Leaves it alone unless the
 * file has that very definition there. After one such miss, the file is taken to have changed and
 * lambdas and comprehensions, which have no name to check, are left alone too.
 */
void outline_qualify(struct outline *outline, GString *name, uint32_t line);
