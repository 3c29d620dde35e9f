// The labels that apply to a sample: its own, and those of its source that they do not hide.
#pragma once

#include "analyze/sums/analysis.h"

/** Clean text. */
struct label_text {
	const char *key, *value;
};

/** Returns the struct label_text of one set, with distinct keys, the newest first. */
GArray *labels_list(const struct analysis *analysis, uint32_t set);

/** Returns an array of struct label_text with distinct keys, in their order. */
GArray *labels_gather(const struct analysis *analysis, uint32_t source, uint32_t own);

/** The value of @key among the gathered @labels, or NULL. */
const char *labels_find(const GArray *labels, const char *key);
