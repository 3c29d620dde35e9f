// All that is known of one running HotSpot.
#pragma once

#include "capture/runtimes/hotspot/layout.h"
#include "capture/shared/provider.h"
#include "capture/unwind/runtime_host.h"

#define LIMIT_HOTSPOT_MEMORY (64 * MIB) // of what is kept about one JVM; then it starts afresh

#define WORD sizeof(uint64_t)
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
	bool must_warn; // that its compilers describe only calls and safepoints

	uint64_t unloads_at; // the address of its count of unloaded classes, or 0
	uint32_t nr_unloads;
	uint64_t calm_since;

	GHashTable *methods;	 // by address: struct java_method
	struct range_map *blobs; // of struct code_blob
	GPtrArray *replaced;	 // blobs that the present sample may still refer to
	GArray *entries;	 // of struct method_entry; NULL until they are needed
	struct study *stubs;	 // NULL until it is needed
	uint64_t size;		 // of the methods and blobs
	uint8_t instruction[MAX_INSTRUCTION_SIZE];
};
