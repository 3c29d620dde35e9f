#include "archive/locate/link_queue.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "archive/model/blobs.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/os/thread.h"

struct queued_link {
	struct link link;
	int fd;
	struct stat status; // when it was queued, just after it was verified
	struct content *content;
	GError *error;
};

struct link_queue {
	GThreadPool *hasher;
	GPtrArray *links;
};

static void queued_link_free(void *data)
{
	struct queued_link *queued = data;
	fd_clear(&queued->fd);
	g_clear_pointer(&queued->content, content_unref);
	g_clear_error(&queued->error);
	g_free(queued);
}

static void hash(void *data, void *unused)
{
	struct queued_link *queued = data;
	queued->content = content_of_file(queued->fd, &queued->error);
	struct stat now;
	if (queued->content &&
	    (fstat(queued->fd, &now) || now.st_size != queued->status.st_size ||
	     memcmp(&now.st_mtim, &queued->status.st_mtim, sizeof(now.st_mtim)) != 0))
		fail(&queued->error, ERROR_INVALID, "it changed while it was being read");
	fd_clear(&queued->fd);
}

struct link_queue *link_queue_new(GError **error)
{
	GThreadPool *hasher = thread_start_queue(hash, error);
	if (!hasher)
		return NULL;
	struct link_queue queue = { hasher, g_ptr_array_new_with_free_func(queued_link_free) };
	return g_memdup2(&queue, sizeof(queue));
}

void link_queue_free(struct link_queue *queue)
{
	if (queue->hasher)
		g_thread_pool_free(queue->hasher, true, true);
	g_ptr_array_unref(queue->links);
	g_free(queue);
}

bool link_queue_add(struct link_queue *queue, struct link link, int fd, GError **error)
{
	struct queued_link queued = { link };
	if (fstat(fd, &queued.status) || (queued.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return fail_errno(error, "cannot keep the file open");
	g_ptr_array_add(queue->links, g_memdup2(&queued, sizeof(queued)));
	return g_thread_pool_push(queue->hasher, queue->links->pdata[queue->links->len - 1], error);
}

void link_queue_finish(struct link_queue *queue, struct profile *profile, uint32_t source,
		       struct feedback *feedback)
{
	g_thread_pool_free(g_steal_pointer(&queue->hasher), false, true);
	for (unsigned i = 0; i < queue->links->len; i++) {
		struct queued_link *queued = queue->links->pdata[i];
		if (queued->error) {
			g_autofree char *remark = g_strdup_printf(
				"%s is not used: %s", profile_string(profile, queued->link.name),
				queued->error->message);
			feedback_note(feedback, "%s", remark);
			profile_remark_on(profile, source, remark);
			continue;
		}
		queued->link.blob = blob_add(profile, queued->content);
		profile_add_link(profile, &queued->link);
	}
}
