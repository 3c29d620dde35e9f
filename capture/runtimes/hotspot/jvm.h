// All that is known of one running HotSpot.
//
// Its memory is read some milliseconds after a sample, when code may have been freed and other code
// put in its place. So whatever is learnt there is kept with the times at which it was seen.
#pragma once

#include "capture/runtimes/hotspot/layout.h"
#include "capture/shared/provider.h"
#include "capture/unwind/runtime_host.h"

#define LIMIT_HOTSPOT_MEMORY (64 * MIB) // of what is kept about one JVM; then it starts afresh

#define MAX_CODE_HEAPS 8

struct code_heap {
	uint64_t start, end, segment_map;
	unsigned shift;
};

struct jvm {
	struct runtime_host *host;
	struct process_memory *memory;
	const struct hotspot_library *library;
	uint64_t bias;

	struct hotspot_layout layout;
	bool has_layout, is_running, is_given_up;
	uint64_t next_try;
	struct code_heap heaps[MAX_CODE_HEAPS];
	unsigned nr_heaps;
	uint64_t call_stub_return;
	bool has_exact_scopes; // its compilers describe every instruction, not only safepoints

	GHashTable *methods;	 // by address: struct java_method
	struct range_map *blobs; // of struct blob
	GPtrArray *replaced;	 // blobs that the present sample may still refer to
	GArray *entries;	 // of struct method_entry; NULL until they are needed
	struct study *stubs;	 // NULL until it is needed
	uint64_t size;		 // of the methods and blobs
	uint8_t instruction[MAX_INSTRUCTION_SIZE];
};

/** When a method or a blob was seen at its address. */
struct sighting {
	uint64_t first;	  // it was there by this time
	uint64_t last;	  // and still at this one
	uint64_t checked; // it need not be looked for again for samples before this time

	// It took the place of another, and when is not known.
	bool has_rival;
	uint64_t rival_key;
};

static inline struct sighting sighting_new(const struct jvm *jvm)
{
	uint64_t since = process_memory_since(jvm->memory);
	return (struct sighting){ provider_now(jvm->host->provider), since, since };
}

static inline bool sighting_is_due(const struct jvm *jvm, const struct sighting *sighting)
{
	return jvm->host->sample.time >= sighting->checked;
}

static inline void sighting_note(const struct jvm *jvm, struct sighting *sighting, bool is_there)
{
	sighting->checked = process_memory_since(jvm->memory);
	if (is_there)
		sighting->last = sighting->checked;
}

/** Whether it was seen both before and after the present sample. */
static inline bool sighting_proves(const struct jvm *jvm, const struct sighting *sighting)
{
	uint64_t time = jvm->host->sample.time;
	return sighting->first <= time && time < sighting->last;
}
