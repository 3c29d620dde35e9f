// Adds one archive's members to a profile. For the readers of archives and of stores.
#pragma once

#include "archive/container/member_list.h"
#include "archive/container/reader.h"

/** The files of a store that came in a bundle. */
struct bundled_files {
	struct member_source *source; // NULL if there are none
	const struct member_list *members;
	GHashTable *met; // a set of their hashes, as pieces share them
};

/** The loading of one input. Limits hold for all of its archives together. */
struct loading {
	struct profile *profile;
	struct feedback *feedback;
	bool checks_files;
	bool is_quiet; // the caller shows the progress

	/** For a store's pieces: lends the file that is called @name, or returns NULL. */
	struct content *(*find_file)(void *user, const char *sha256, uint64_t size,
				     const char *name);
	void *user;
	const struct bundled_files *bundled_files; // for a piece in a bundle; otherwise NULL

	struct container_summary summary;
	bool is_damaged;	// samples may have been lost otherwise than by a cut
	uint64_t expanded_size; // of the chunks
	size_t memory_before;	// of the profile
	struct profile_mark before;
};

void loading_begin(struct loading *loading);

/** Fails if no cost could be read for damage. After any failure, the profile has no new costs. */
bool loading_end(struct loading *loading, const char *name, bool is_loaded, GError **error);

/** @name is for messages. */
bool loading_add(struct loading *loading, const char *name, struct member_source *source,
		 struct member_list *members, GError **error);

/** Counts a fault, and says that @name is incomplete. */
void loading_note_loss(struct loading *loading, const char *name, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
