#include "capture/runtimes/hotspot/sighting.h"

#define UNLOADED_CLASSES "java.cls.unloadedClasses"
#define MAX_COUNTERS 4096
#define CALM_BEFORE_EXIT 1000000000 // ns

static uint64_t find_counter(struct jvm *jvm)
{
	struct process_memory *memory = jvm->memory;
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t start = hotspot_get(memory, 0, layout->counters);
	uint64_t count = start ? hotspot_get(memory, start, layout->nr_counters) : 0;
	uint64_t entry = start + hotspot_get(memory, start, layout->first_counter);
	for (unsigned i = 0; i < MIN(count, MAX_COUNTERS); i++) {
		char name[sizeof(UNLOADED_CLASSES)];
		process_memory_read(memory,
				    entry + hotspot_get(memory, entry, layout->counter_name), name,
				    sizeof(name));
		if (!memcmp(name, UNLOADED_CLASSES, sizeof(name)))
			return entry + hotspot_get(memory, entry, layout->counter_value);
		entry += hotspot_get(memory, entry, layout->counter_size);
	}
	return 0;
}

void sightings_prepare(struct jvm *jvm)
{
	jvm->unloads_at = find_counter(jvm);
	sightings_watch(jvm);
}

bool sightings_watch(struct jvm *jvm)
{
	// With -XX:-UsePerfData there is no such count, and any collection may have unloaded some.
	uint64_t heap = jvm->unloads_at ? 0 : hotspot_get(jvm->memory, 0, jvm->layout.java_heap);
	uint32_t count;
	if (!process_memory_read_afresh(jvm->memory,
					jvm->unloads_at ?: heap + jvm->layout.nr_collections.at,
					&count, sizeof(count)) ||
	    count == jvm->nr_unloads)
		return true;
	jvm->nr_unloads = count;
	jvm->calm_since = provider_now(jvm->host->provider);
	process_memory_renew(jvm->memory, jvm->calm_since);
	return false;
}

bool sighting_init(struct jvm *jvm, struct java_sighting *sighting)
{
	if (!sightings_watch(jvm) || process_memory_is_gone(jvm->memory))
		return false;
	uint64_t since = process_memory_since(jvm->memory);
	*sighting = (struct java_sighting){ jvm->calm_since, provider_now(jvm->host->provider),
					    since, since };
	return true;
}

void sighting_note(const struct jvm *jvm, struct java_sighting *sighting, bool is_there)
{
	sighting->checked = process_memory_since(jvm->memory);
	if (is_there)
		sighting->last = sighting->checked;
}

enum presence sighting_judge(const struct jvm *jvm, const struct java_sighting *sighting)
{
	uint64_t time = jvm->host->sample.time;
	if (time < sighting->last && time >= sighting->first)
		return PRESENCE_PROVEN;
	bool was_calm =
		time < sighting->last
			? time >= sighting->calm_since
			: process_memory_is_gone(jvm->memory) &&
				  jvm->calm_since <= sighting->last &&
				  (!jvm->calm_since || time >= jvm->calm_since + CALM_BEFORE_EXIT);
	return was_calm ? PRESENCE_LIKELY : PRESENCE_DOUBTFUL;
}
