// Finds the files that hold a binary's debuginfo: the separate debug file, the dwz file, and split
// DWARF in .dwo or .dwp files. Each is checked by ID or CRC, and a mismatch costs a note. Only
// headers are read, so memory stays small and time short however much DWARF there is.
#pragma once

#include "archive/locate/file_index.h"
#include "archive/locate/file_opener.h"

/** An open ELF file. */
struct found_binary {
	int fd;
	char *name; // where it was found
	struct elf_identity *identity;
	enum verdict_kind verdict;
};

/** Takes @fd. Returns NULL if it is not a whole ELF file. */
struct found_binary *found_binary_new(int fd, const char *name, GError **error);
void found_binary_free(struct found_binary *binary);
typedef struct found_binary FoundBinary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FoundBinary, found_binary_free)

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/** Takes one verified file. @fd is closed afterwards. Returning false ends the search. */
typedef bool (*companion_fn)(enum link_role role, int fd, const char *name, void *user);

/** A companion_fn that ends the search, with a descriptor of any debug file in the int at @kept. */
bool companion_keep_debuginfo(enum link_role role, int fd, const char *name, void *kept);

/** The companions that a binary has already. Only what adds to them is searched for. */
struct held_companions {
	const struct elf_identity *debug; // NULL if there is no debug file
	GArray *debug_skeletons;
	GArray *binary_skeletons; // NULL to have them read from the binary
	GHashTable *dwz_ids;	  // a set of strings
	GHashTable *dwo_ids;	  // a set of uint64_t
};

struct companion_search {
	const struct file_opener *opener; // for the usual places and the names in files; or NULL
	const struct file_index *index;	  // of --debug-dir; or NULL
	struct feedback *feedback;
	const struct held_companions *held; // or NULL

	/** Optional, and asked last: a descriptor of the debug or dwz file with @id, or -1. */
	int (*fetch)(const char *id, void *user);

	companion_fn found;
	void *user;
};

/**
 * Passes each companion of the binary @fd to search->found; never the binary itself, even if it
 * holds its own DWARF. @path is the binary's, as the opener would spell it. @fd may also be a debug
 * file, whose own companions are then found.
 */
void companions_find(const struct companion_search *search, int fd,
		     const struct elf_identity *identity, const char *path);
