// Finding out which events this machine can really open, by parsing their names and trying them.
#include "capture/events/pmu.h"

#define TRACEPOINTS_PROBED 4

struct kernel_event *kernel_event_default(void)
{
	g_autoptr(KernelEvent) trial = kernel_event_parse("cycles", NULL);
	bool has_cycles = trial && kernel_event_settle(trial, EVENT_FOR_SAMPLING, NULL);
	return kernel_event_parse(has_cycles ? "cycles" : "cpu-clock", NULL);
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
