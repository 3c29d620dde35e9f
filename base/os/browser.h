// The user's web browser.
#pragma once

#include <stdbool.h>

/** Has it show the file at the absolute @path, and does not wait. Returns false if there is none.
 */
bool browser_open(const char *path);
