// `record --sources`: remembers a recording's files and addresses while it is written, and at its
// end stores the source files that they fall in. It never reads the archive back, so it works for
// a pipe.
#pragma once

#include "archive/container/writer.h"
#include "archive/locate/file_opener.h"

struct source_collector;

/** One serves one archive. */
struct source_collector *source_collector_new(struct feedback *feedback);
void source_collector_free(struct source_collector *collector);

/**
 * Call for each binary and companion that is stored for @object, a row of @profile. @fd stays the
 * caller's. The object's sources are opened with @opener, whose user data must last until the
 * collector has been written.
 */
void source_collector_add_file(struct source_collector *collector, const struct profile *profile,
			       uint32_t object, enum link_role role, int fd, const char *name,
			       const struct file_opener *opener);

/** Call for each segment's profile, once it has all its frames. */
void source_collector_add_frames(struct source_collector *collector, const struct profile *profile);

/** Writes the sources as a segment of their own. Call just before container_writer_finish(). */
bool source_collector_write(struct source_collector *collector, struct container_writer *writer,
			    GError **error);
