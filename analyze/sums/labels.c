#include "analyze/sums/labels.h"

#include <string.h>

const char *labels_find(const GArray *labels, const char *key)
{
	for (guint i = 0; i < labels->len; i++)
		if (g_str_equal(g_array_index(labels, struct label_text, i).key, key))
			return g_array_index(labels, struct label_text, i).value;
	return NULL;
}

static void add_set(const struct analysis *analysis, uint32_t set, GArray *labels)
{
	while (set) {
		const struct label *label = profile_label(analysis->profile, set);
		struct label_text text = { analysis_text(analysis, label->key),
					   analysis_text(analysis, label->value) };
		if (!labels_find(labels, text.key))
			g_array_append_val(labels, text);
		set = label->rest;
	}
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct label_text *)a)->key, ((const struct label_text *)b)->key);
}

GArray *labels_list(const struct analysis *analysis, uint32_t set)
{
	GArray *labels = g_array_new(false, false, sizeof(struct label_text));
	add_set(analysis, set, labels);
	return labels;
}

GArray *labels_gather(const struct analysis *analysis, uint32_t source, uint32_t own)
{
	GArray *labels = labels_list(analysis, own);
	add_set(analysis, profile_source(analysis->profile, source)->labels, labels);
	g_array_sort(labels, compare_keys);
	return labels;
}
