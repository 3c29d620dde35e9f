// Accounts as text: for Prometheus, and for the next run.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analyze/metrics/accounts.h"

/** In Prometheus's text format. @store is clean text, and labels every series. */
void accounts_write(const struct accounts *accounts, const char *store, FILE *out);

json_t *accounts_save(const struct accounts *accounts);

/** Returns NULL unless @saved is as accounts_save() makes it. */
struct accounts *accounts_restore(json_t *saved);
