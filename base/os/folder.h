// Listing and removing folders.
#pragma once

#include <glib.h>
#include <stdbool.h>

/** The sorted names in the folder @path, which starts at @at as for openat(); or NULL and errno. */
GPtrArray *folder_list(int at, const char *path);

/** Likewise, with a slash after the name of each folder. A link to one has none. */
GPtrArray *folder_list_marked(int at, const char *path);

/**
 * Removes @path, if it exists, with all that is below it. It follows no link and crosses no mount.
 * Returns false with errno set.
 */
bool folder_remove(const char *path);
