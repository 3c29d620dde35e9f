// A guess at what `make` will run, without running it. Only plain rules and variables are known.
#pragma once

#include <glib.h>

/** Returns the file that make reads with @arguments, to which @goals then point. Sets *@folder. */
char *makefile_find(char *const *arguments, GPtrArray *goals, char **folder);

/**
 * Returns the recipes of @goals, or of the first rule, as a shell's text. Prerequisites count only
 * for a rule that has no recipe: a step of the build is not what the user came to see.
 */
char *makefile_commands(const char *text, const GPtrArray *goals);
