#include "analyze/labels.h"

#include <string.h>

#include "analyze/analysis_private.h"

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

static void free_tenants(struct tenants *tenants)
{
	tenants_clear(tenants);
	g_free(tenants);
}

const char *labels_tenant(const struct analysis *analysis, uint32_t thread, enum tenant tenant)
{
	const struct profile *profile = analysis->profile;
	uint32_t cgroup =
		profile_process(profile, profile_thread(profile, thread)->process)->cgroup;
	GHashTable **known = &analysis->internal->tenants;
	*known = *known ?: g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)free_tenants);
	struct tenants *tenants = g_hash_table_lookup(*known, GUINT_TO_POINTER(cgroup));
	if (!tenants) {
		tenants = g_new(struct tenants, 1);
		*tenants = tenants_of_cgroup(analysis_text(analysis, cgroup));
		g_hash_table_insert(*known, GUINT_TO_POINTER(cgroup), tenants);
	}
	return tenants->names[tenant];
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

void labels_add_tenants(const struct analysis *analysis, uint32_t thread, GArray *labels)
{
	for (enum tenant tenant = 0; tenant < NR_TENANTS; tenant++) {
		struct label_text label = { tenant_names[tenant],
					    labels_tenant(analysis, thread, tenant) };
		if (label.value && !labels_find(labels, label.key))
			g_array_append_val(labels, label);
	}
	g_array_sort(labels, compare_keys);
}
