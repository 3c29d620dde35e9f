// Labels as Prometheus takes them. A list of them is text such as `a="1",b="2"`.
#pragma once

#include "analyze/labels.h"

#define METRIC_OTHER "[other]"

/** @name is one that Prometheus allows, and @value is clean text. A long one is shortened. */
void metric_label_add(GString *list, const char *name, const char *value);

/**
 * Adds the user's @labels (struct label_text), under names that are allowed, distinct and not among
 * the NULL-terminated @reserved. Empty ones are left out, since to Prometheus they are absent.
 */
void metric_labels_add(GString *list, const GArray *labels, const char *const *reserved);
