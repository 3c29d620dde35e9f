// The files in places that the user named, by identity and by name. A place is a file, a folder
// (with any layout, perf's build-ID cache among them) or a package: tar, zip, .deb or .rpm, also
// inside a folder. Nothing is ever unpacked under its own name. Not safe to share between threads.
#pragma once

#include "archive/elf/identity.h"
#include "archive/locate/file_listing.h"
#include "archive/locate/file_opener.h"
#include "base/feedback.h"

struct indexed_file {
	char *name;		       // for messages and links
	char *path;		       // below its folder or in its package, with a leading slash
	struct elf_identity *identity; // NULL if it is not ELF
	int64_t mtime;
	bool is_place; // the user named this very file
	bool is_in_package;

	// Private.
	const struct file_index *index;
	int spool;
	uint64_t offset, size;
};

struct file_index;

/**
 * Indexes @places, which is NULL-terminated or NULL. Files other than ELF are indexed only
 * @with_sources. Fails if a place cannot be read; a bad file inside a folder costs a note.
 */
struct file_index *file_index_new(char *const *places, bool with_sources, struct feedback *feedback,
				  GError **error);
void file_index_free(struct file_index *index);
typedef struct file_index FileIndex;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileIndex, file_index_free)

/** The same for what file_listing_new() has listed. Files are opened through @opener alone. */
struct file_index *file_index_of(const GArray *listing, const struct file_opener *opener,
				 bool with_sources, struct feedback *feedback, GError **error);

// Each look-up returns an array of struct indexed_file, maybe empty. @index may be NULL.

/** The files with a build ID, or a dwz file's ID. */
const GPtrArray *file_index_by_id(const struct file_index *index, const char *id);

/** The .dwo and .dwp files that hold a split unit. */
const GPtrArray *file_index_by_dwo_id(const struct file_index *index, uint64_t id);

/** The files whose name ends like @path's, after the last slash. */
const GPtrArray *file_index_by_name(const struct file_index *index, const char *path);

/** Every ELF file that has no build ID. */
const GPtrArray *file_index_without_id(const struct file_index *index);

/** Returns a descriptor, which the caller closes, or -1 with @error set. */
int indexed_file_open(const struct indexed_file *file, GError **error);
