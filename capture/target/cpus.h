// Lists of CPU numbers, as arrays of int in rising order.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LIMIT_CPUS 8192

/** Parses "0,2-5". Returns NULL with ERROR_USAGE if it is no such list. */
GArray *cpus_parse(const char *text, GError **error);

bool cpus_has(const GArray *cpus, int cpu);

/** The CPUs of the list @text, which must all be online; with NULL, all that are. */
GArray *cpus_select(const char *text, GError **error);
