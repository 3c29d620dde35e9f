// The stacks and threads that live blocks are charged to, which outlast the profile they are in.
#pragma once

#include "capture/convert/tasks.h"

struct heap_amount {
	int64_t samples, bytes, blocks;
};

struct heap_site {
	uint32_t stack, thread; // in the present profile
	struct heap_amount live;
};

struct heap_sites {
	const struct output *output;
	GPtrArray *all; // in order of arrival

	// Private.
	struct profile *profile;
	uint32_t source;
	GHashTable *by_ids;
	GHashTable *files; // by object: the code files that sites may refer to
};

void heap_sites_init(struct heap_sites *sites, const struct output *output);
void heap_sites_clear(struct heap_sites *sites);

/** @stack is that of @trace in @process. */
struct heap_site *heap_sites_get(struct heap_sites *sites, uint32_t stack, uint32_t thread,
				 const struct live_process *process, const struct trace *trace);

/** Copies those that have anything live into the output's new profile, and forgets the rest. */
void heap_sites_move(struct heap_sites *sites);
