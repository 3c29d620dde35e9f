// Loads an archive, or a folder into which tar unpacked one. Every id and size is checked here,
// once, so that the layers above can trust a profile.
#pragma once

#include "archive/input.h"
#include "archive/profile.h"
#include "base/feedback.h"

/** What loading found out about the archive itself. */
struct container_summary {
	unsigned version;
	unsigned nr_faults;   // members that are cut, damaged or absent; each has a note
	uint64_t tables_size; // of the chunks, compressed
	uint64_t files_size;  // of the stored files, compressed
};

bool container_recognize(const struct input *input);

/**
 * Adds the archive to @profile. What is whole in a cut or damaged archive is loaded, with notes and
 * profile->incomplete set. It fails only if @input is no archive, needs a newer opar or is past a
 * limit, and then adds no cost. Stored files are not read until they are needed, and then by the
 * archive's path. @summary may be NULL.
 */
bool container_load(struct profile *profile, const struct input *input,
		    struct container_summary *summary, struct feedback *feedback, GError **error);
