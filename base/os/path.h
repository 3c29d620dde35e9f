// Paths that someone else chose, which symbolic links can lead anywhere.
#pragma once

#include <stdbool.h>

/** Whether @path exists and, with all links followed, is @folder or lies below it. */
bool path_stays_below(const char *path, const char *folder);

/** Whether @path exists, is absolute, and has no link, "." or ".." in it. */
bool path_is_real(const char *path);

/**
 * The descriptor of ours that an output's @path stands for, as "-", /dev/stderr, /dev/fd/7 and
 * links to those do; or -1.
 */
int path_descriptor(const char *path);

bool path_is_standard_output(const char *path);

/** Opens such a @path to write after what its file holds. Returns -1 with errno set. */
int path_open_descriptor(const char *path);
