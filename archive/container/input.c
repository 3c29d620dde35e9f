#include "archive/container/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/container/libarchive.h"
#include "archive/container/member.h"
#include "archive/container/tar.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/os/file.h"

#define BLOCK_SIZE (64 * KIB)
#define MAGIC_SIZE 5
#define FIRST_BLOCK_SIZE MIB // bzip2 gives nothing until it has a whole block of 900 kB
#define MAX_FALSE_STARTS 10000

void input_free(struct input *input)
{
	if (!input)
		return;
	g_free(input->name);
	g_free(input->path);
	fd_clear(&input->fd);
	g_free(input);
}

static bool fail_to_spool(const struct input *input, GError **error)
{
	return fail_errno(error, "cannot copy %s to %s (set TMPDIR to another folder)", input->name,
			  g_get_tmp_dir());
}

/** A stretch of a file, or all that is left of a pipe. */
struct stretch {
	int fd;
	uint64_t at, end;
	bool is_pipe;
	char block[BLOCK_SIZE];
};

static la_ssize_t read_stretch(struct archive *reader, void *user, const void **block)
{
	struct stretch *stretch = user;
	size_t size = MIN(BLOCK_SIZE, stretch->end - stretch->at);
	ssize_t got = stretch->is_pipe ? TEMP_FAILURE_RETRY(read(stretch->fd, stretch->block, size))
				       : fd_read_at(stretch->fd, stretch->block, size, stretch->at);
	if (got < 0)
		archive_set_error(reader, errno, "%s", g_strerror(errno));
	stretch->at += MAX(got, 0);
	*block = stretch->block;
	return got;
}

static struct archive *reader_new(bool expands)
{
	struct archive *reader = archive_read_new();
	if (expands)
		libarchive_allow_compression(reader);
	archive_read_support_format_raw(reader);
	archive_read_support_format_empty(reader);
	return reader;
}

static int reader_start(struct archive *reader, struct stretch *stretch)
{
	struct archive_entry *entry;
	int status = archive_read_open(reader, stretch, NULL, read_stretch, NULL);
	return status == ARCHIVE_OK ? archive_read_next_header(reader, &entry) : status;
}

static bool is_compressed(const char *bytes, size_t size)
{
	static const char *const magics[] = { "\x1f\x8b\x08", "BZh", "\xfd\x37zXZ",
					      "\x28\xb5\x2f\xfd" };
	for (size_t i = 0; i < G_N_ELEMENTS(magics); i++)
		if (size >= MAGIC_SIZE && *bytes == *magics[i] &&
		    memcmp(bytes, magics[i], strlen(magics[i])) == 0)
			return true;
	return false;
}

static bool is_archive_header(const char *bytes, size_t size)
{
	struct tar_header header;
	return size >= TAR_BLOCK && memcmp(bytes, MEMBER_HEADER, sizeof(MEMBER_HEADER)) == 0 &&
	       tar_header_decode(bytes, &header);
}

static bool yields_archive(struct archive *reader)
{
	char block[TAR_BLOCK];
	return archive_read_data(reader, block, TAR_BLOCK) == TAR_BLOCK &&
	       is_archive_header(block, TAR_BLOCK);
}

bool input_bytes_begin_archive(const void *bytes, size_t size)
{
	if (!is_compressed(bytes, size))
		return is_archive_header(bytes, size);
	g_autoptr(ArchiveReader) reader = reader_new(true);
	struct archive_entry *entry;
	return archive_read_open_memory(reader, bytes, size) == ARCHIVE_OK &&
	       archive_read_next_header(reader, &entry) == ARCHIVE_OK && yields_archive(reader);
}

static bool expands_to_archive(int fd, uint64_t from, uint64_t to)
{
	g_autofree struct stretch *stretch = g_new(struct stretch, 1);
	*stretch = (struct stretch){ fd, from, MIN(to, from + FIRST_BLOCK_SIZE) };
	g_autoptr(ArchiveReader) reader = reader_new(true);
	return reader_start(reader, stretch) == ARCHIVE_OK && yields_archive(reader);
}

uint64_t input_find_archive(const struct input *input, uint64_t from, uint64_t to)
{
	g_autofree char *window = g_malloc(BLOCK_SIZE + TAR_BLOCK);
	unsigned nr_tries = 0;
	for (; from < to && nr_tries < MAX_FALSE_STARTS; from += BLOCK_SIZE) {
		ssize_t got =
			fd_read_at(input->fd, window, MIN(BLOCK_SIZE + TAR_BLOCK, to - from), from);
		for (ssize_t i = 0; i < MIN(got, (ssize_t)BLOCK_SIZE); i++)
			if (is_archive_header(window + i, got - i) ||
			    (is_compressed(window + i, got - i) && nr_tries++ < MAX_FALSE_STARTS &&
			     expands_to_archive(input->fd, from + i, to)))
				return from + i;
	}
	return to;
}

/** A scratch file that is being filled. */
struct spool {
	int fd;
	uint64_t size, packed_size;
	bool cut;
	char fault[200]; // what the decompressor said of that, if anything
};

static void spool_end_stretch(struct spool *spool, struct archive *reader, int status)
{
	if (status == ARCHIVE_EOF)
		return;
	spool->cut = true;
	g_strlcpy(spool->fault, archive_error_string(reader) ?: "", sizeof(spool->fault));
}

static bool spool_add(struct spool *spool, const struct input *input, struct archive *reader,
		      GError **error)
{
	const void *block;
	size_t size;
	la_int64_t offset;
	int status;
	while ((status = archive_read_data_block(reader, &block, &size, &offset)) == ARCHIVE_OK) {
		spool->size += size;
		if (spool->size > LIMIT_SPOOL_SIZE)
			return fail(error, ERROR_LIMIT,
				    "%s expands past the limit of 64 GiB; "
				    "if you trust it, make a plain file of it first",
				    input->name);
		if (spool->size >
		    expansion_limit(spool->packed_size + archive_filter_bytes(reader, -1)))
			return fail(error, ERROR_LIMIT,
				    "%s expands past the limit of %d times its size; "
				    "if you trust it, decompress it first",
				    input->name, LIMIT_EXPANSION);
		if (!fd_write_sparse(spool->fd, block, size))
			return fail_to_spool(input, error);
	}
	spool->packed_size += archive_filter_bytes(reader, -1);
	spool_end_stretch(spool, reader, status);
	return ftruncate(spool->fd, spool->size) == 0 || fail_to_spool(input, error);
}

/** Adds the bytes of @input from @from to @to, or those of a pipe if @to is UINT64_MAX. */
static bool spool_stretch(struct spool *spool, const struct input *input, uint64_t from,
			  uint64_t to, GError **error)
{
	g_autofree struct stretch *stretch = g_new(struct stretch, 1);
	*stretch = (struct stretch){ input->fd, from, to, .is_pipe = to == UINT64_MAX };
	g_autoptr(ArchiveReader) reader = reader_new(!stretch->is_pipe);
	int status = reader_start(reader, stretch);
	if (status == ARCHIVE_OK)
		return spool_add(spool, input, reader, error);
	spool_end_stretch(spool, reader, status);
	return true;
}

static void spool_clear(struct spool *spool)
{
	fd_clear(&spool->fd);
}

// A decompressor stops at, or trips over, an archive that is packed in another way or follows a
// cut. Then each is expanded by itself.
static bool spool_joined(struct spool *spool, const struct input *input, uint64_t from, uint64_t to,
			 GError **error)
{
	if (!spool_stretch(spool, input, from, to, error))
		return false;
	bool is_all = !spool->cut && spool->packed_size == to - from;
	uint64_t next = is_all ? to : input_find_archive(input, from + 1, to);
	if (next == to) {
		spool->cut |= tar_skip_zeros(input->fd, from + spool->packed_size, to) < to;
		return true;
	}
	*spool = (struct spool){ spool->fd };
	if (ftruncate(spool->fd, 0) != 0 || lseek(spool->fd, 0, SEEK_SET) != 0)
		return fail_to_spool(input, error);
	for (; from < to; from = next, next = input_find_archive(input, from + 1, to))
		if (!spool_stretch(spool, input, from, next, error))
			return false;
	return true;
}

/** Makes @input a plain scratch copy of its bytes from @from to @to, as for spool_stretch(). */
static bool copy_input(struct input *input, uint64_t from, uint64_t to, GError **error)
{
	__attribute__((cleanup(spool_clear))) struct spool spool = { fd_open_scratch(error) };
	if (spool.fd < 0 || !(to == UINT64_MAX ? spool_stretch(&spool, input, from, to, error)
					       : spool_joined(&spool, input, from, to, error)))
		return false;
	if (spool.cut && !spool.size)
		return fail(error, ERROR_INVALID, "%s is cut or damaged: %s; copy it again",
			    input->name, *spool.fault ? spool.fault : "it does not decompress");
	input->size = spool.size;
	input->packed_size = spool.packed_size;
	input->cut |= spool.cut;
	fd_clear(&input->fd);
	input->fd = fd_steal(&spool.fd);
	g_clear_pointer(&input->path, g_free);
	return true;
}

static bool read_head(struct input *input, GError **error)
{
	ssize_t got = fd_read_at(input->fd, input->head, INPUT_HEAD_SIZE, 0);
	if (got < 0 || lseek(input->fd, 0, SEEK_SET) < 0)
		return fail_errno(error, "cannot read %s", input->name);
	input->head_size = got;
	input->head[got] = '\0';
	return true;
}

// By libarchive's judgement, which knows more forms than their usual first bytes.
static bool needs_expanding(const struct input *input)
{
	g_autofree struct stretch *stretch = g_new(struct stretch, 1);
	*stretch = (struct stretch){ input->fd, 0, input->size };
	g_autoptr(ArchiveReader) reader = reader_new(true);
	return reader_start(reader, stretch) < ARCHIVE_OK ||
	       archive_filter_code(reader, 0) != ARCHIVE_FILTER_NONE;
}

static bool make_plain(struct input *input, bool is_seekable, GError **error)
{
	if ((!is_seekable && !copy_input(input, 0, UINT64_MAX, error)) ||
	    (needs_expanding(input) && !copy_input(input, 0, input->size, error)) ||
	    !read_head(input, error))
		return false;
	return input->head_size ||
	       fail(error, ERROR_INVALID,
		    "%s is empty; check that whatever made or copied it succeeded", input->name);
}

/** Takes @fd. *@is_seekable says whether it is a file that was not read from yet. */
static struct input *input_new(int fd, const char *name, bool *is_seekable, GError **error)
{
	g_autoptr(Input) input = g_new0(struct input, 1);
	input->fd = fd;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return fail_errno_null(error, "cannot open %s", name);
	input->name = g_strdup(name);
	input->size = input->packed_size = status.st_size;
	input->is_folder = S_ISDIR(status.st_mode);
	if (is_seekable)
		*is_seekable = S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
	return g_steal_pointer(&input);
}

static struct input *input_take(int fd, const char *name, const char *path, GError **error)
{
	bool is_seekable;
	g_autoptr(Input) input = input_new(fd, name, &is_seekable, error);
	if (!input)
		return NULL;
	input->path = g_strdup(path);
	return input->is_folder || make_plain(input, is_seekable, error) ? g_steal_pointer(&input)
									 : NULL;
}

struct input *input_of_scratch(int fd, const char *name, GError **error)
{
	return input_new(fcntl(fd, F_DUPFD_CLOEXEC, 0), name, NULL, error);
}

struct input *input_open_part(const struct input *whole, uint64_t from, uint64_t to, GError **error)
{
	g_autoptr(Input) input = input_of_scratch(whole->fd, whole->name, error);
	return input && copy_input(input, from, to, error) && read_head(input, error)
		       ? g_steal_pointer(&input)
		       : NULL;
}

struct input *input_open_fd(int fd, const char *name, GError **error)
{
	// A file was often written through this very descriptor. On a pipe this does nothing.
	if (fd != STDIN_FILENO)
		lseek(fd, 0, SEEK_SET);
	return input_take(fcntl(fd, F_DUPFD_CLOEXEC, 0), name, NULL, error);
}

struct input *input_open(const char *path, GError **error)
{
	if (!g_str_equal(path, "-"))
		return input_take(open(path, O_RDONLY | O_CLOEXEC), path, path, error);
	if (isatty(STDIN_FILENO))
		return fail_null(error, ERROR_USAGE,
				 "standard input is a terminal; name a file, or pipe one in");
	return input_open_fd(STDIN_FILENO, "standard input", error);
}

GBytes *input_map(const struct input *input, GError **error)
{
	g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(input->fd, false, error);
	return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

uint64_t input_memory_limit(const struct input *input)
{
	return MIN(expansion_limit(input->packed_size), LIMIT_TABLES_SIZE);
}

bool input_refuse_memory(const struct input *input, GError **error)
{
	if (input_memory_limit(input) == LIMIT_TABLES_SIZE)
		return fail(error, ERROR_LIMIT, "it needs more memory than the limit of 4 GiB");
	return fail(error, ERROR_LIMIT, "it needs more memory than the limit of %d times its size",
		    LIMIT_EXPANSION);
}
