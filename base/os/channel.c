#include "base/os/channel.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union descriptor_space {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

bool channel_send(int channel, const void *message, size_t size, int fd)
{
	union descriptor_space space = { .bytes = { 0 } };
	struct iovec part = { (void *)message, size };
	struct msghdr header = { .msg_iov = &part, .msg_iovlen = 1 };
	if (fd >= 0) {
		header.msg_control = &space;
		header.msg_controllen = sizeof(space);
		space.header.cmsg_len = CMSG_LEN(sizeof(fd));
		space.header.cmsg_level = SOL_SOCKET;
		space.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&space.header), &fd, sizeof(fd));
	}
	if (TEMP_FAILURE_RETRY(sendmsg(channel, &header, MSG_NOSIGNAL)) >= 0)
		return true;
	if (fd < 0 || errno != ETOOMANYREFS)
		return false;
	// Too many descriptors are in flight, but someone may be waiting for the message itself.
	return TEMP_FAILURE_RETRY(send(channel, message, size, MSG_NOSIGNAL)) >= 0;
}

size_t channel_receive(int channel, void *message, size_t capacity, int *fd)
{
	union descriptor_space space;
	struct iovec part = { message, capacity };
	struct msghdr header = { .msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = &space,
				 .msg_controllen = fd ? CMSG_LEN(sizeof(int)) : 0 };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(channel, &header, MSG_CMSG_CLOEXEC));
	if (fd) {
		*fd = -1;
		if (size > 0 && header.msg_controllen >= CMSG_LEN(sizeof(int)))
			memcpy(fd, CMSG_DATA(&space.header), sizeof(int));
	}
	return MAX(size, 0);
}
