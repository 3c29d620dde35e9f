// Links files to objects after another thread has hashed them. That takes a fifth as long as
// converting a large perf.data, and the two can overlap.
#pragma once

#include "archive/model/profile.h"
#include "base/feedback.h"

struct link_queue;

struct link_queue *link_queue_new(GError **error);

/** Drops the files that are still to be linked. */
void link_queue_free(struct link_queue *queue);
typedef struct link_queue LinkQueue;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkQueue, link_queue_free)

/** Keeps a descriptor of its own for the regular file @fd. The blob of @link is not yet set. */
bool link_queue_add(struct link_queue *queue, struct link link, int fd, GError **error);

/**
 * Waits for the hashes, and adds the blobs and links to @profile. A file that could not be read, or
 * has changed since it was queued, is left out with a remark on @source. Call it once.
 */
void link_queue_finish(struct link_queue *queue, struct profile *profile, uint32_t source,
		       struct feedback *feedback);
