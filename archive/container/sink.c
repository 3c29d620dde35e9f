#include "archive/container/sink.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "archive/container/libarchive.h"
#include "base/os/file.h"

bool sink_write(int fd, const void *data, size_t size, const struct sink_room *room)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
		int cause = errno;
		if (got >= 0) {
			done += got;
		} else if (!room || (cause != ENOSPC && cause != EDQUOT) ||
			   !room->make(room->user, size - done)) {
			errno = cause;
			return false;
		}
	}
	return true;
}

static la_ssize_t write_bytes(struct archive *tar, void *user, const void *data, size_t size)
{
	struct member_sink *sink = user;
	if (!sink->failure && !sink_write(sink->fd, data, size, sink->room))
		sink->failure = errno;
	if (sink->failure)
		return -1;
	sink->size += size;
	return size;
}

void member_sink_init(struct member_sink *sink, int fd, const struct sink_room *room)
{
	*sink = (struct member_sink){ .fd = fd, .tar = archive_write_new(), .room = room };
	archive_write_set_format_pax_restricted(sink->tar);
	archive_write_set_bytes_per_block(sink->tar, 0);
	archive_write_open(sink->tar, sink, NULL, write_bytes, NULL);
}

void member_sink_clear(struct member_sink *sink)
{
	sink->failure = ECANCELED;
	archive_write_close(sink->tar);
	archive_write_free(sink->tar);
	fd_clear(&sink->fd);
}

void member_sink_put(struct member_sink *sink, const char *name, GBytes *bytes)
{
	size_t size;
	const void *data = g_bytes_get_data(bytes, &size);
	struct archive_entry *entry = archive_entry_new();
	archive_entry_set_pathname(entry, name);
	archive_entry_set_filetype(entry, AE_IFREG);
	archive_entry_set_perm(entry, 0600);
	archive_entry_set_mtime(entry, time(NULL), 0);
	archive_entry_set_size(entry, size);
	bool written = !sink->failure && archive_write_header(sink->tar, entry) == ARCHIVE_OK &&
		       archive_write_data(sink->tar, data, size) == (la_ssize_t)size &&
		       archive_write_finish_entry(sink->tar) == ARCHIVE_OK;
	archive_entry_free(entry);
	if (!written && !sink->failure)
		sink->failure = EIO;
}

void member_sink_finish(struct member_sink *sink)
{
	archive_write_close(sink->tar);
}
