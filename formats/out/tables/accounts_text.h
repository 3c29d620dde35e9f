// Meters as text: for Prometheus, and for the next run.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analyze/meters/meters.h"

/** In Prometheus's text format. @store is clean text, and labels every series. */
void meters_write(const struct meters *meters, const char *store, FILE *out);

json_t *meters_save(const struct meters *meters);

/** Returns NULL unless @saved is as meters_save() makes it. */
struct meters *meters_restore(json_t *saved);
