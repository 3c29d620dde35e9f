// Paths that someone else chose, which symbolic links can lead anywhere.
#pragma once

#include <stdbool.h>

/** Whether @path exists and, with all links followed, is @folder or lies below it. */
bool path_stays_below(const char *path, const char *folder);

/** Whether @path exists, is absolute, and has no link, "." or ".." in it. */
bool path_is_real(const char *path);
