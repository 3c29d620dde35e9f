// What a profile knows about each of its objects, gathered from the tables that mention them.
#pragma once

#include "archive/model/profile.h"

struct object_facts {
	GArray *segments;	// of struct load_segment
	GArray *links;		// of struct link, oldest first; only those whose bytes are present
	struct verdict verdict; // the most favourable; its kind is 0 if there is none
};

/** Returns a snapshot: an array of struct object_facts, indexed by object id. */
GArray *object_facts_gather(const struct profile *profile);

static inline const struct object_facts *object_facts_at(const GArray *all, uint32_t object)
{
	return &g_array_index(all, struct object_facts, object);
}

/** The newest link with @role, or NULL. */
const struct link *object_facts_link(const struct object_facts *facts, enum link_role role);

/** The one of @segments (of struct load_segment) that holds @offset, or NULL. */
const struct load_segment *load_segment_find(const GArray *segments, uint64_t offset);

/** Likewise for a link-time address. */
const struct load_segment *load_segment_at(const GArray *segments, uint64_t address);

/** Turns an offset into a link-time address. Returns false if no load segment holds it. */
bool object_facts_address(const struct object_facts *facts, uint64_t offset, uint64_t *address);

/** Turns a link-time address into an offset. Returns false if no load segment holds it. */
bool object_facts_offset(const struct object_facts *facts, uint64_t address, uint64_t *offset);

/** "binary", "debuginfo" and so on. */
const char *link_role_name(enum link_role role);
