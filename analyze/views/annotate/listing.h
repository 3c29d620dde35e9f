// The decoded and named instructions of some ranges of one object.
#pragma once

#include "analyze/views/annotate/disassemble.h"

struct listing {
	GArray *instructions; // of struct disassembled, by offset
	// For each instruction, its own names and those of its target.
	struct frame_name *names, *target_names;
	uint64_t *target_offsets;
	const char *problem; // why there are none, or ""
};

/**
 * @ranges (of struct decode_range, without addresses) are sorted and may overlap. Names them in
 * @decoded, which has the analysis's objects, and keeps its texts in @strings.
 */
void listing_init(struct listing *listing, const struct analysis *analysis, struct profile *decoded,
		  uint32_t object, GArray *ranges, enum assembly_syntax syntax,
		  GStringChunk *strings);
void listing_clear(struct listing *listing);
typedef struct listing Listing;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_clear)

static inline const struct disassembled *listing_at(const struct listing *listing, uint32_t index)
{
	return &g_array_index(listing->instructions, struct disassembled, index);
}

/** The index of the instruction that holds @offset, else of the next one, else their number. */
uint32_t listing_search(const struct listing *listing, uint64_t offset);
