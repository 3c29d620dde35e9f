// The names in a store, and its locks. docs/internals/format.md is the specification.
// No symbolic link within a store is followed, and whatever has another name is not the store's.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/dates.h"

#define STORE_MARK "opar-store"
#define STORE_PIECES "pieces"
#define STORE_FILES "files"
#define STORE_DRAFTS "drafts"
#define STORE_PART_FORMAT "%06u.zst"
#define PIECE_EXTENSION ".opar"
#define USES_EXTENSION ".uses"

#define LIMIT_PIECE_SECONDS (24 * 60 * 60)
#define STORE_EXPIRY_LOCK 0

/** All that a piece's name says. */
struct piece_name {
	char id[64];	    // the name without an extension; no other piece anywhere has it
	char day[9];	    // its folder
	int64_t start, end; // its samples lie between; it may have been finished sooner
	uint64_t run;	    // the same for all pieces from one start of a recorder
	uint32_t number;    // within the run, from 1
};

/** Fails for a @start before 1970 or after 2200, and a @length of more than a day. */
bool piece_name_make(struct piece_name *name, int64_t start, int64_t length, uint64_t run,
		     uint32_t number);

/** Whether @text is a piece's id and @extension. */
bool piece_name_parse(struct piece_name *name, const char *text, const char *extension);

bool store_is_hash(const char *text);
bool store_is_part_name(const char *text);
bool store_is_draft_name(const char *text);
char *store_draft_name(uint64_t run, uint32_t number);

/** Whether the folder @root has a store's mark, of any version. */
bool store_is_marked(int root);

/** Opens the mark, which bears the locks, and checks its version. @name is for messages. */
int store_open_mark(int root, const char *name, bool writes, GError **error);

/** Opens the store at @path, and makes it if that is a free name or an empty folder. */
int store_create(const char *path, GError **error);

/** Where the lock on the piece, list, file or draft called @name and @extension is in the mark. */
int64_t store_lock_of(const char *name, const char *extension);

/** Opens @top, or @sub within it unless that is NULL. Returns -1 with errno set. */
int store_open_folder(int root, const char *top, const char *sub, bool creates);

/** The names in that folder, sorted. One that does not exist is empty. NULL with errno set. */
GPtrArray *store_list_folder(int root, const char *top, const char *sub);

/**
 * The pieces that have a file with @extension and may have samples in @window, as an array of
 * struct piece_name in order of time. Only the folders of those days are listed. NULL with errno.
 */
GArray *store_list_names(int root, const char *extension, struct date_range window);

/** Opens a piece's regular file with @extension for reading. Returns -1 with errno set. */
int store_open_piece(int root, const struct piece_name *name, const char *extension);

/** The sizes (uint64_t) of the parts of a file of @size bytes, or NULL if one is absent. */
GArray *store_find_parts(int root, const char *sha256, uint64_t size);
