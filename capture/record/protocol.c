#include "capture/record/protocol.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/os/file.h"

#define CHANNEL_BUFFER_SIZE (2 * MIB)
#define BUFFER_PER_DESCRIPTOR 128 // which the kernel doubles; a message takes 768 or more

bool channel_create(int *supervisor_end, int *worker_end, GError **error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_errno(error, "cannot connect the recorder's processes");
	// A user may have no more descriptors in flight than open, and replies need some too.
	struct rlimit limit = { RLIM_INFINITY };
	getrlimit(RLIMIT_NOFILE, &limit);
	int size = (int)MIN(limit.rlim_cur, CHANNEL_BUFFER_SIZE / BUFFER_PER_DESCRIPTOR) *
		   BUFFER_PER_DESCRIPTOR;
	if (setsockopt(ends[0], SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)))
		setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	*supervisor_end = ends[0];
	*worker_end = ends[1];
	return true;
}

void channel_serve(int channel, answer_fn answer, void *user)
{
	g_autofree struct reply *reply = g_new(struct reply, 1);
	struct request request;
	while (channel_receive(channel, &request, sizeof(request), NULL) == sizeof(request)) {
		request.path[sizeof(request.path) - 1] = '\0';
		memset(reply, 0, REPLY_HEADER_SIZE);
		AUTO_CLOSE int fd = answer(user, &request, reply);
		channel_send(channel, reply, REPLY_HEADER_SIZE + reply->size, fd);
	}
}
