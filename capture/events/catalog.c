#include "capture/events/catalog.h"

#include "base/nearest.h"
#include "capture/events/model.h"
#include "capture/events/pmu.h"

enum {
	TRACEPOINTS_PROBED = 4
};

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

void catalog_add(GPtrArray *catalog, enum event_kind kind, const char *name,
		 const char *description)
{
	struct catalog_entry *entry = g_new(struct catalog_entry, 1);
	*entry = (struct catalog_entry){ kind, g_strdup(name), g_strdup(description) };
	g_ptr_array_add(catalog, entry);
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

static void probe(const GPtrArray *pmus, struct catalog_entry *entry)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(KernelEvent) event = kernel_event_parse_among(pmus, entry->name, &error);
	if (!event) {
		entry->refusal = g_strdup(error->message);
		return;
	}
	entry->samples = kernel_event_settle(event, EVENT_FOR_SAMPLING, NULL);
	entry->counts = entry->samples || kernel_event_settle(event, EVENT_FOR_COUNTING, &error);
	entry->user_only = event->kernel_denied;
	entry->shared = event->parts[0].shared;
	entry->refusal = error ? g_strdup(error->message) : NULL;
}

void catalog_probe(GPtrArray *catalog)
{
	g_autoptr(GPtrArray) pmus = pmus_read();
	const struct catalog_entry *last = NULL;
	for (unsigned i = 0, nr_tracepoints = 0; i < catalog->len; i++) {
		struct catalog_entry *entry = catalog->pdata[i];
		bool tracepoint = entry->kind == EVENT_TRACEPOINT;
		// A refusal is quick, and may not hold for the next one.
		if (tracepoint && nr_tracepoints >= TRACEPOINTS_PROBED) {
			entry->counts = last->counts;
			entry->samples = last->samples;
			continue;
		}
		probe(pmus, entry);
		if (tracepoint && entry->counts && !entry->user_only) {
			last = entry;
			nr_tracepoints++;
		}
	}
}

char *catalog_hint(const char *name)
{
	g_autoptr(GPtrArray) catalog = catalog_read(ALL_EVENT_KINDS);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (unsigned i = 0; i < catalog->len; i++)
		g_ptr_array_add(names, ((struct catalog_entry *)catalog->pdata[i])->name);
	return nearest_hint(name, names);
}
