// The labels that apply to a sample: its own, and those of its source that they do not hide.
// Behind both come those that its cgroup tells.
#pragma once

#include "analyze/analysis.h"
#include "base/cgroup_names.h"

/** Clean text. */
struct label_text {
	const char *key, *value;
};

/** Returns the struct label_text of one set, with distinct keys, the newest first. */
GArray *labels_list(const struct analysis *analysis, uint32_t set);

/** Returns an array of struct label_text with distinct keys, in their order. */
GArray *labels_gather(const struct analysis *analysis, uint32_t source, uint32_t own);

/** Adds to the gathered @labels those that the cgroup of @thread tells, and keeps the order. */
void labels_add_tenants(const struct analysis *analysis, uint32_t thread, GArray *labels);

/** The unit, container or pod of a sample of @thread, as clean text; or NULL. */
const char *labels_tenant(const struct analysis *analysis, uint32_t thread, enum tenant tenant);

/** The value of @key among the gathered @labels, or NULL. */
const char *labels_find(const GArray *labels, const char *key);
