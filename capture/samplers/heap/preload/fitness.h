// Whether a program that is about to be started would load this library, and run as well with it.
#pragma once

#include <stdbool.h>

/** A script is judged by its interpreter. What cannot be read is not fit. */
bool file_is_fit(const char *path);
bool descriptor_is_fit(long fd);

/** As execvp() would find @name in @folders, which is a PATH or NULL. */
bool command_is_fit(const char *name, const char *folders);

/** Whether @libraries has the name of a sanitizer's, which must be the first to have malloc. */
bool names_sanitizer(const char *libraries);
