#include "base/os/byte_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool set_lock(int fd, int command, short type, int64_t offset)
{
	struct flock lock = { .l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1 };
	return TEMP_FAILURE_RETRY(fcntl(fd, command, &lock)) == 0;
}

bool byte_lock_share(int fd, int64_t offset)
{
	return set_lock(fd, F_OFD_SETLKW, F_RDLCK, offset);
}

bool byte_lock_take(int fd, int64_t offset, bool waits)
{
	return set_lock(fd, waits ? F_OFD_SETLKW : F_OFD_SETLK, F_WRLCK, offset);
}

void byte_lock_release(int fd, int64_t offset)
{
	set_lock(fd, F_OFD_SETLK, F_UNLCK, offset);
}

bool byte_lock_is_held(int fd, int64_t offset)
{
	struct flock lock = {
		.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1
	};
	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
