// Gives the objects of an imported or enriched profile their files, from the places that the user
// named and from this machine's own paths. A path in a profile brings in a local file only if its
// build ID or, failing that, its modification time is the one that the profile gives.
#pragma once

#include "archive/locate/companions.h"
#include "archive/locate/debuginfod.h"
#include "archive/locate/link_queue.h"

struct object_finder;

/** @index, unless it is NULL, must outlive it. Without @use_local_files nothing else is looked at.
 */
struct object_finder *object_finder_new(const struct file_index *index, bool use_local_files,
					struct feedback *feedback);
void object_finder_free(struct object_finder *finder);
typedef struct object_finder ObjectFinder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ObjectFinder, object_finder_free)

/** Makes the finder ask @client, which must outlive it, for what it finds nowhere else. */
void object_finder_use_debuginfod(struct object_finder *finder, struct debuginfod *client);

/** Makes the finder leave its links to @queue, which the caller finishes. */
void object_finder_use_queue(struct object_finder *finder, struct link_queue *queue);

/** What a profile knows about a binary. */
struct object_query {
	const char *path;
	const char *build_id; // or NULL
	int64_t mtime;	      // seconds since 1970, or 0. Counts only without a build ID.
	bool is_offline;      // it is not worth a download
};

/**
 * Returns the richest verified binary, or NULL with the reason in @error. With neither ID nor time,
 * only a file that the user named, or that has the whole path below a named place, is taken.
 */
struct found_binary *object_finder_find(struct object_finder *finder,
					const struct object_query *asked, GError **error);

/** Takes the file at @path on the user's word, as for --program. */
struct found_binary *found_binary_open(const char *path, GError **error);

/** Links the companions of the binary or debug file @fd to @object, but for those in @held. */
void object_finder_attach_companions(struct object_finder *finder, struct profile *profile,
				     uint32_t object, int fd, const struct elf_identity *identity,
				     const struct held_companions *held);

/** Likewise for an object that has a build ID and no binary. */
void object_finder_attach_debuginfo(struct object_finder *finder, struct profile *profile,
				    uint32_t object, const struct held_companions *held);

/** Adds @binary and its companions to @object: blobs, links, load segments and a verdict. */
bool object_finder_attach_binary(struct object_finder *finder, struct profile *profile,
				 uint32_t object, const struct found_binary *binary,
				 GError **error);

/**
 * Finds the binary of @object by its row and @mtime, and attaches it. Otherwise adds a missing
 * verdict with the reason, and any debuginfo with its build ID, and returns false.
 */
bool object_finder_attach(struct object_finder *finder, struct profile *profile, uint32_t object,
			  int64_t mtime);

/** Links the regular file @fd to @object. Unlike blob_add_file(), it suits thousands of files. */
bool object_link_file(struct profile *profile, uint32_t object, enum link_role role, int fd,
		      const char *name, GError **error);
