// Writes an archive, member by member, so that it opens up to its last whole member at any moment.
// docs/internals/format.md is the specification. A writer may be used from several threads at once.
#pragma once

#include "archive/container/file.h"
#include "archive/container/sink.h"
#include "archive/model/blobs.h"
#include "archive/model/profile.h"
#include "base/feedback.h"

struct container_writer;

/** Starts an archive on @fd, a file or a pipe, and takes the descriptor. @name is for messages. */
struct container_writer *container_writer_new(int fd, const char *name, GError **error);

/** The store that an archive is a piece of. */
struct piece_home {
	struct sink_room room;

	/** Takes a file in place of the archive. @user is that of the room. */
	bool (*keep_file)(void *user, const struct content *content, GError **error);
};

/** Likewise for a piece, which may be read while it @grows. @home must outlive the writer. */
struct container_writer *container_writer_new_piece(int fd, const char *name,
						    const struct piece_home *home, bool grows,
						    GError **error);

/** Closes the descriptor. Without container_writer_finish() the archive reads as incomplete. */
void container_writer_free(struct container_writer *writer);
typedef struct container_writer ContainerWriter;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContainerWriter, container_writer_free)

/** Writes the manifest. This and every other call fail once any write has failed. */
bool container_writer_finish(struct container_writer *writer, GError **error);

/** Whether a write has failed, as opposed to the reading of a file that was to be stored. */
bool container_writer_failed(struct container_writer *writer);

/** Whether any sample has been written. */
bool container_writer_has_samples(struct container_writer *writer);

/** The bytes written so far. */
uint64_t container_writer_size(struct container_writer *writer);

/**
 * Copies the regular file @fd into the archive, unless equal bytes are there, and returns its blob
 * in @profile, or 0. Fails if the file changes meanwhile. Other threads' members go between its
 * parts. The file counts as stored once a link to the blob has been flushed.
 */
uint32_t container_writer_add_file(struct container_writer *writer, struct profile *profile, int fd,
				   GError **error);

/** Writes all of @profile as one segment, with the bytes of those blobs that are undamaged. */
bool container_writer_add_profile(struct container_writer *writer, const struct profile *profile,
				  struct feedback *feedback, GError **error);

/**
 * A segment is one profile written bit by bit as it grows. Several may be open at once, each used
 * by one thread. Equal rows of different segments are one row to a reader, so a small profile that
 * repeats an object's row can add links, a verdict or symbols to it at any time.
 */
struct segment_writer;

/** @writer and @profile must outlive the segment's last flush. */
struct segment_writer *segment_writer_new(struct container_writer *writer, struct profile *profile);
void segment_writer_free(struct segment_writer *segment);
typedef struct segment_writer SegmentWriter;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SegmentWriter, segment_writer_free)

/**
 * Writes what was added since the last flush: first the bytes of new blobs that the profile has
 * at hand, then rows and samples. The profile keeps its rows and forgets its samples.
 */
bool segment_writer_flush(struct segment_writer *segment, GError **error);
