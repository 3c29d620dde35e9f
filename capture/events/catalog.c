#include "capture/events/catalog.h"

#include "base/nearest.h"
#include "capture/events/model.h"
#include "capture/events/pmu.h"

const char *const event_kind_names[NR_EVENT_KINDS] = {
	"hardware", "software", "cache", "pmu", "model", "tracepoint",
};

static void entry_free(void *data)
{
	struct catalog_entry *entry = data;
	g_free(entry->name);
	g_free(entry->description);
	g_free(entry->refusal);
	g_free(entry);
}

GPtrArray *catalog_read(unsigned kinds)
{
	GPtrArray *catalog = g_ptr_array_new_with_free_func(entry_free);
	generic_list(catalog);
	for (unsigned i = catalog->len; i-- > 0;)
		if (!(kinds & 1U << ((struct catalog_entry *)catalog->pdata[i])->kind))
			g_ptr_array_remove_index(catalog, i);
	if (kinds & 1U << EVENT_PMU) {
		g_autoptr(GPtrArray) pmus = pmus_read();
		pmus_list(pmus, catalog);
	}
	if (kinds & 1U << EVENT_MODEL)
		model_list(catalog);
	if (kinds & 1U << EVENT_TRACEPOINT)
		tracepoint_list(catalog);
	return catalog;
}

char *catalog_hint(const char *name)
{
	g_autoptr(GPtrArray) catalog = catalog_read(ALL_EVENT_KINDS);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (unsigned i = 0; i < catalog->len; i++)
		g_ptr_array_add(names, ((struct catalog_entry *)catalog->pdata[i])->name);
	return nearest_hint(name, names);
}
