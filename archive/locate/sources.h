// Adds to a profile the source files that its frames fall in.
#pragma once

#include "archive/locate/debuginfod.h"
#include "archive/locate/file_index.h"
#include "archive/symbols/symbolize.h"

/** Where to look. Every pointer may be NULL. */
struct source_search {
	/** Returns the opener for the paths in an object's debuginfo, or NULL. */
	const struct file_opener *(*opener_of)(uint32_t object, void *user);
	void *user;
	bool paths_need_checksum; // the paths are a stranger's, so only a checksum vouches for them

	const struct file_index *index;
	struct debuginfod *debuginfod;
	unsigned nr_stored_apart; // files that the note counts too
};

/**
 * Links each source that is found and that has the checksum, if the debuginfo gives one. What is
 * refused or absent is noted. The rows that symbolize() adds stay in @profile too. Returns the
 * number of files added.
 */
unsigned sources_attach(struct profile *profile, const struct source_search *search,
			struct feedback *feedback);

/**
 * Whether a source of that @time is newer than a binary. A profile has the binary's time in
 * @seconds. The file itself, if it is at the path @binary, has the rest.
 */
bool source_is_after_build(struct timespec time, const char *binary, int64_t seconds);
