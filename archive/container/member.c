#include "archive/container/member.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "archive/container/tar.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/os/file.h"

// A shorter block does not repay its own code tables.
#define MIN_BLOCK_SIZE 256
#define MAX_FRAME_HEADER_SIZE 18 // RFC 8878, 3.1.1, with the magic number

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_CCtx, ZSTD_freeCCtx)

struct member_home {
	char *name, *path;
	int fd; // only without a path
	bool is_folder;
	dev_t device;
	ino_t inode;
};

bool member_is_name(const char *name)
{
	return g_str_equal(name, MEMBER_HEADER) || g_str_equal(name, MEMBER_MANIFEST) ||
	       (strnlen(name, TAR_NAME_SIZE) < TAR_NAME_SIZE &&
		(fnmatch("segments/[0-9]?????*/[0-9]?????*.zst", name, FNM_PATHNAME) == 0 ||
		 fnmatch("files/*/[0-9]?????.zst", name, FNM_PATHNAME) == 0));
}

static void compress_to(ZSTD_CCtx *context, ZSTD_outBuffer *out, ZSTD_inBuffer *in, size_t end,
			ZSTD_EndDirective directive)
{
	in->size = end;
	size_t left = ZSTD_compressStream2(context, out, in, directive);
	// The output has room for the worst case, so only memory can run out.
	if (left)
		g_error("zstd: %s", ZSTD_getErrorName(left));
}

GBytes *member_compress(const void *data, size_t size, int level, const GArray *breaks)
{
	g_autoptr(ZSTD_CCtx) context = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setPledgedSrcSize(context, size);

	size_t nr_breaks = breaks ? breaks->len : 0;
	size_t capacity = ZSTD_compressBound(size) + nr_breaks * 16;
	ZSTD_outBuffer out = { g_malloc(capacity), capacity, 0 };
	ZSTD_inBuffer in = { data, 0, 0 };
	for (size_t i = 0; i < nr_breaks; i++) {
		size_t at = g_array_index(breaks, size_t, i);
		size_t next = i + 1 < nr_breaks ? g_array_index(breaks, size_t, i + 1) : size;
		if (at - in.pos >= MIN_BLOCK_SIZE && next - at >= MIN_BLOCK_SIZE)
			compress_to(context, &out, &in, at, ZSTD_e_flush);
	}
	compress_to(context, &out, &in, size, ZSTD_e_end);
	return g_bytes_new_take(out.dst, out.pos);
}

GBytes *member_expand(GBytes *compressed, size_t max_size, GError **error)
{
	size_t size;
	const uint8_t *frame = g_bytes_get_data(compressed, &size);
	unsigned long long expanded_size = ZSTD_getFrameContentSize(frame, size);
	// Bit 2 of the frame header's first byte announces the checksum (RFC 8878, 3.1.1.1.1).
	if (expanded_size >= ZSTD_CONTENTSIZE_ERROR || !(frame[4] & 4)) {
		fail(error, ERROR_INVALID, "it is not a zstd frame with a size and a checksum");
		return NULL;
	}
	// In one pass zstd keeps no window of its own, however large a one the frame asks for.
	size_t capacity = MIN(expanded_size, max_size);
	g_autofree void *data = g_malloc(capacity + 1);
	size_t got = ZSTD_decompress(data, capacity, frame, size);
	// The announced size alone may be a flipped bit, which should cost only this member.
	if (expanded_size > max_size && ZSTD_getErrorCode(got) == ZSTD_error_dstSize_tooSmall) {
		fail(error, ERROR_LIMIT, "it expands to %llu bytes, past the limit of %zu",
		     expanded_size, max_size);
		return NULL;
	}
	if (got != expanded_size) {
		fail(error, ERROR_INVALID, "zstd: %s", ZSTD_getErrorName(got));
		return NULL;
	}
	return g_bytes_new_take(g_steal_pointer(&data), expanded_size);
}

struct member_home *member_home_new(const struct input *input, GError **error)
{
	struct stat status;
	int fd = -1;
	if (fstat(input->fd, &status) != 0 ||
	    (!input->path && (fd = fcntl(input->fd, F_DUPFD_CLOEXEC, 0)) < 0)) {
		fail_errno(error, "cannot keep %s open", input->name);
		return NULL;
	}
	struct member_home *home = g_atomic_rc_box_new(struct member_home);
	*home = (struct member_home){
		.name = g_strdup(input->name),
		.path = g_strdup(input->path),
		.fd = fd,
		.is_folder = input->is_folder,
		.device = status.st_dev,
		.inode = status.st_ino,
	};
	return home;
}

struct member_home *member_home_ref(struct member_home *home)
{
	return g_atomic_rc_box_acquire(home);
}

static void member_home_clear(void *data)
{
	struct member_home *home = data;
	g_free(home->name);
	g_free(home->path);
	fd_clear(&home->fd);
}

void member_home_unref(struct member_home *home)
{
	g_atomic_rc_box_release_full(home, member_home_clear);
}

const char *member_home_name(const struct member_home *home)
{
	return home->name;
}

static int open_member(const struct member_home *home, const char *name, GError **error)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	AUTO_CLOSE int fd =
		home->path ? open(home->path, flags) : fcntl(home->fd, F_DUPFD_CLOEXEC, 0);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0) {
		fail_errno(error, "cannot open %s", home->name);
		return -1;
	}
	// A new recording takes the old one's name, and has other bytes at the same places.
	if (status.st_dev != home->device || status.st_ino != home->inode) {
		fail(error, ERROR_SYSTEM, "%s was replaced while it was being read", home->name);
		return -1;
	}
	if (!home->is_folder)
		return fd_steal(&fd);
	int member = openat(fd, name, flags | O_NOFOLLOW);
	if (member < 0)
		fail_errno(error, "cannot open it");
	return member;
}

GBytes *member_read(const struct member_home *home, const char *name, struct member_place place,
		    GError **error)
{
	if (place.size > ZSTD_COMPRESSBOUND(LIMIT_MEMBER_SIZE)) {
		fail(error, ERROR_LIMIT, "it is larger than the limit of 64 MiB");
		return NULL;
	}
	AUTO_CLOSE int fd = open_member(home, name, error);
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

uint64_t member_expanded_size(const struct member_home *home, const char *name,
			      struct member_place place)
{
	place.size = MIN(place.size, MAX_FRAME_HEADER_SIZE);
	g_autoptr(GBytes) head = member_read(home, name, place, NULL);
	uint64_t size =
		head ? ZSTD_getFrameContentSize(g_bytes_get_data(head, NULL), place.size) : 0;
	return size < ZSTD_CONTENTSIZE_ERROR ? size : 0;
}

uint32_t member_checksum(const struct member_home *home, const char *name,
			 struct member_place place)
{
	uint32_t checksum = 0;
	AUTO_CLOSE int fd = place.size < sizeof(checksum) ? -1 : open_member(home, name, NULL);
	if (fd >= 0)
		fd_read_at(fd, &checksum, sizeof(checksum),
			   place.offset + place.size - sizeof(checksum));
	return checksum;
}

GBytes *member_load(const struct member_home *home, const char *name, struct member_place place,
		    size_t max_size, GError **error)
{
	g_autoptr(GBytes) compressed = member_read(home, name, place, error);
	return compressed ? member_expand(compressed, max_size, error) : NULL;
}
