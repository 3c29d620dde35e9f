// Loads the archives in an input: one, several end to end, those in a tarball or zip file, or a
// folder into which tar unpacked one. Every id and size is checked on the way, once, so that the
// layers above can trust a profile.
#pragma once

#include "archive/container/input.h"
#include "archive/model/profile.h"
#include "base/feedback.h"

/** What loading found out about the archive itself. */
struct container_summary {
	unsigned version;
	unsigned nr_faults;   // members that are cut, damaged or absent; the first few have a note
	uint64_t tables_size; // of the chunks, compressed
	uint64_t files_size;  // of the stored files, compressed
	bool has_unread;      // a rewrite would drop damage, or unknown members, tables or keys

	// Of a store: the pieces that were read, and how many of those have no end yet.
	unsigned nr_pieces, nr_unfinished;

	// Only verifying counts these.
	uint64_t nr_samples;
	uint32_t nr_files;
};

/** Whether @input is itself an archive, going by its head. Loading finds more than those. */
bool container_recognize(const struct input *input);

/**
 * Adds the archive to @profile. What is whole in a cut or damaged archive is loaded, with notes and
 * profile->incomplete set. It fails, and then adds no cost, if @input holds no archive (with
 * ERROR_NOT_FOUND), needs a newer opar, is past a limit or has no cost that can be read. Stored
 * files are not read until they are needed, and then by the archive's path. @summary may be NULL.
 */
bool container_load(struct profile *profile, const struct input *input,
		    struct container_summary *summary, struct feedback *feedback, GError **error);

/**
 * Reads every byte, to find the damage that a report would meet only in passing. Fails only if
 * @input cannot be read at all.
 */
bool container_verify(const struct input *input, struct container_summary *summary,
		      struct feedback *feedback, GError **error);
