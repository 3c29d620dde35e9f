#include "capture/live/events/catalog.h"

#include <string.h>

#include "capture/live/events/model.h"
#include "capture/live/events/pmu.h"

enum {
	TRACEPOINTS_PROBED = 4,
	SUGGESTIONS = 3,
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

static void probe(struct catalog_entry *entry)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Event) event = event_parse(entry->name, &error);
	if (!event) {
		entry->refusal = g_strdup(error->message);
		return;
	}
	entry->samples = event_settle(event, EVENT_FOR_SAMPLING, NULL);
	entry->counts = entry->samples || event_settle(event, EVENT_FOR_COUNTING, &error);
	entry->user_only = event->kernel_denied;
	entry->shared = event->parts[0].shared;
	entry->refusal = error ? g_strdup(error->message) : NULL;
}

void catalog_probe(GPtrArray *catalog)
{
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
		probe(entry);
		if (tracepoint && entry->counts && !entry->user_only) {
			last = entry;
			nr_tracepoints++;
		}
	}
}

static char *fold(const char *name)
{
	return g_strdelimit(g_ascii_strdown(name, -1), "-.", '_');
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	g_autofree size_t *row = g_new(size_t, length + 1);
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (*a != b[j - 1]);
			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

struct suggestion {
	size_t distance;
	const char *name;
};

static int compare_suggestions(const void *a, const void *b)
{
	const struct suggestion *x = a, *y = b;
	return (x->distance > y->distance) - (x->distance < y->distance);
}

char *catalog_suggest(const GPtrArray *catalog, const char *name)
{
	g_autofree char *wanted = fold(name);
	size_t length = strlen(wanted), tolerance = MIN(1 + length / 4, 4);
	g_autoptr(GArray) near = g_array_new(false, false, sizeof(struct suggestion));
	for (unsigned i = 0; i < catalog->len; i++) {
		const struct catalog_entry *entry = catalog->pdata[i];
		g_autofree char *candidate = fold(entry->name);
		if (length > strlen(candidate) + tolerance)
			continue;
		struct suggestion suggestion = { edit_distance(wanted, candidate), entry->name };
		if (suggestion.distance <= tolerance || (length > 3 && strstr(candidate, wanted)))
			g_array_append_val(near, suggestion);
	}
	if (!near->len)
		return NULL;

	g_array_sort(near, compare_suggestions);
	GString *text = g_string_new(NULL);
	unsigned shown = MIN(near->len, SUGGESTIONS);
	for (unsigned i = 0; i < shown; i++) {
		if (i)
			g_string_append(text, i + 1 < shown ? ", " : " or ");
		g_string_append(text, g_array_index(near, struct suggestion, i).name);
	}
	return g_string_free(text, false);
}
