// What the parts of analyze/views/annotate/ share.
#pragma once

#include "analyze/views/annotate/annotate.h"
#include "analyze/views/annotate/source_files.h"

/** A frame that has samples in or under an annotated function. */
struct sampled_frame {
	uint32_t function; // index in annotation->functions
	uint32_t frame;
	struct line_costs costs;
};

struct annotation_private {
	struct source_files *sources;
	GStringChunk *strings;
	struct profile *decoded; // has the frames of all instructions, and their names; or NULL
	GHashTable *texts;	 // a set of the names that had to be made
	GPtrArray *blocks;	 // of costs, to be freed
	struct cost *no_costs;	 // shared by all that has none
	GArray *sampled_frames;	 // of struct sampled_frame
};

/** Returns @count zeroed sets of costs in a row, which last as long as the annotation. */
struct cost *annotation_new_costs(struct annotation *annotation, size_t count);

/** Fills in the costs of the functions, the lines of functions and files, and sampled_frames. */
void annotation_add_costs(struct annotation *annotation);

/** Fills in the functions' instructions, from sampled_frames. */
void annotation_add_instructions(struct annotation *annotation, enum assembly_syntax syntax);
