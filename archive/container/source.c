#include "archive/container/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/error.h"
#include "base/os/file.h"

#define MAX_FRAME_HEADER_SIZE 18 // RFC 8878, 3.1.1, with the magic number

struct member_source {
	char *name, *path;
	int fd; // only without a path
	int kept;
	bool is_folder;
	dev_t device;
	ino_t inode;
};

struct stored_file {
	struct member_source *source;
	GArray *places;
};

struct member_source *member_source_new(const struct input *input, GError **error)
{
	struct stat status;
	int fd = -1;
	if (fstat(input->fd, &status) != 0 ||
	    (!input->path && (fd = fcntl(input->fd, F_DUPFD_CLOEXEC, 0)) < 0))
		return fail_errno_null(error, "cannot keep %s open", input->name);
	struct member_source *source = g_atomic_rc_box_new(struct member_source);
	*source = (struct member_source){
		.name = g_strdup(input->name),
		.path = g_strdup(input->path),
		.fd = fd,
		.kept = -1,
		.is_folder = input->is_folder,
		.device = status.st_dev,
		.inode = status.st_ino,
	};
	return source;
}

void member_source_keep_open(struct member_source *source, int fd)
{
	source->kept = fd;
}

static void member_source_clear(void *data)
{
	struct member_source *source = data;
	g_free(source->name);
	g_free(source->path);
	fd_clear(&source->fd);
	fd_clear(&source->kept);
}

void member_source_unref(struct member_source *source)
{
	g_atomic_rc_box_release_full(source, member_source_clear);
}

static int open_member(const struct member_source *source, const char *name, GError **error)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	AUTO_CLOSE int fd =
		source->path ? open(source->path, flags) : fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0) {
		fail_errno(error, "cannot open %s", source->name);
		return -1;
	}
	// A new recording takes the old one's name, and has other bytes at the same places.
	if (status.st_dev != source->device || status.st_ino != source->inode) {
		fail(error, ERROR_SYSTEM, "%s was replaced while it was being read", source->name);
		return -1;
	}
	if (!source->is_folder)
		return fd_steal(&fd);
	int member = openat(fd, name, flags | O_NOFOLLOW);
	if (member < 0)
		fail_errno(error, "cannot open it");
	return member;
}

GBytes *member_read(const struct member_source *source, const char *name, struct member_place place,
		    GError **error)
{
	if (place.size > ZSTD_COMPRESSBOUND(LIMIT_MEMBER_SIZE))
		return fail_null(error, ERROR_LIMIT, "it is larger than the limit of 64 MiB");
	AUTO_CLOSE int fd = open_member(source, name, error);
	if (fd < 0)
		return NULL;
	g_autofree void *data = g_malloc(place.size + 1);
	ssize_t got = fd_read_at(fd, data, place.size, place.offset);
	if (got < 0)
		fail_errno(error, "cannot read it");
	else if ((uint64_t)got < place.size)
		fail(error, ERROR_INVALID, "it is cut short");
	else
		return g_bytes_new_take(g_steal_pointer(&data), place.size);
	return NULL;
}

uint64_t member_expanded_size(const struct member_source *source, const char *name,
			      struct member_place place)
{
	place.size = MIN(place.size, MAX_FRAME_HEADER_SIZE);
	g_autoptr(GBytes) head = member_read(source, name, place, NULL);
	uint64_t size =
		head ? ZSTD_getFrameContentSize(g_bytes_get_data(head, NULL), place.size) : 0;
	return size < ZSTD_CONTENTSIZE_ERROR ? size : 0;
}

GBytes *member_load(const struct member_source *source, const char *name, struct member_place place,
		    size_t max_size, GError **error)
{
	g_autoptr(GBytes) compressed = member_read(source, name, place, error);
	return compressed ? member_expand(compressed, max_size, error) : NULL;
}

static GBytes *read_part(const struct content *content, uint32_t part, size_t size, GError **error)
{
	const struct stored_file *file = content->place;
	g_autofree char *name = g_strdup_printf(MEMBER_PART_FORMAT, content->sha256, part);
	struct member_place place = g_array_index(file->places, struct member_place, part);
	g_autoptr(GBytes) bytes = member_load(file->source, name, place, size, error);
	if (bytes && g_bytes_get_size(bytes) == size)
		return g_steal_pointer(&bytes);
	if (bytes)
		fail(error, ERROR_INVALID, "it is too short");
	g_prefix_error(error, "its copy in %s is damaged: ", file->source->name);
	return NULL;
}

// A zstd frame ends with it.
static uint32_t read_checksum(const struct content *content, uint32_t part)
{
	const struct stored_file *file = content->place;
	g_autofree char *name = g_strdup_printf(MEMBER_PART_FORMAT, content->sha256, part);
	struct member_place place = g_array_index(file->places, struct member_place, part);
	uint32_t checksum = 0;
	AUTO_CLOSE int fd =
		place.size < sizeof(checksum) ? -1 : open_member(file->source, name, NULL);
	if (fd >= 0)
		fd_read_at(fd, &checksum, sizeof(checksum),
			   place.offset + place.size - sizeof(checksum));
	return checksum;
}

static void stored_file_clear(void *data)
{
	struct stored_file *file = data;
	member_source_unref(file->source);
	g_array_unref(file->places);
}

static void stored_file_unref(void *file)
{
	g_atomic_rc_box_release_full(file, stored_file_clear);
}

struct content *member_source_file(struct member_source *source, const char *sha256, uint64_t size,
				   GArray *places)
{
	static const struct content_source kind = { read_part, stored_file_unref, read_checksum };
	struct stored_file *file = g_atomic_rc_box_new(struct stored_file);
	*file = (struct stored_file){ g_atomic_rc_box_acquire(source), g_array_ref(places) };
	return content_new(&kind, file, size, sha256);
}
