// Gives frames their names, from the profile's stored files and symbol rows and from nothing else.
#pragma once

#include "archive/model/profile.h"
#include "base/feedback.h"

struct symbolize_options {
	unsigned jobs; // sandboxes; 0 for one per CPU
	bool no_cache;
};

/** Any id is 0 where it is not known. */
struct frame_name {
	uint32_t location; // the innermost. Each function along its chain has a name.
	uint32_t symbol;   // the symbol-table entry that holds the address
	uint32_t bounds;   // for want of that, a symbol row without a name that spans its function
};

/**
 * Fills names[i] for each of the @nr_frames frame ids in @frames, adding the functions, locations,
 * symbols and checksums that it needs to @profile. A frame with a symbol and no debuginfo gets a
 * location too, without file and line. It cannot fail: a bad file costs its own names and a note.
 */
void symbolize(struct profile *profile, const uint32_t *frames, size_t nr_frames,
	       const struct symbolize_options *options, struct feedback *feedback,
	       struct frame_name *names);

/**
 * Names all frames, and adds those of functions that left by tail calls. Returns an array by frame
 * id, which the caller frees. @options may be NULL.
 */
struct frame_name *name_all_frames(struct profile *profile, const struct symbolize_options *options,
				   struct feedback *feedback);

/** Likewise, and puts the added frames into the stacks. Stacks get new ids. */
struct frame_name *name_all_stacks(struct profile *profile, const struct symbolize_options *options,
				   struct feedback *feedback);
