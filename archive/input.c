#include "archive/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/libarchive.h"
#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"

#define BLOCK_SIZE (64 * KIB)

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

static bool spool(struct input *input, struct archive *reader, GError **error)
{
	AUTO_CLOSE int copy = fd_open_scratch(error);
	if (copy < 0)
		return false;
	const void *block;
	size_t size;
	la_int64_t offset;
	int status;
	input->size = 0;
	while ((status = archive_read_data_block(reader, &block, &size, &offset)) == ARCHIVE_OK) {
		input->size += size;
		if (input->size > LIMIT_SPOOL_SIZE)
			return fail(error, ERROR_LIMIT,
				    "%s expands past the limit of 64 GiB; "
				    "if you trust it, make a plain file of it first",
				    input->name);
		if (input->size > expansion_limit(archive_filter_bytes(reader, -1)))
			return fail(error, ERROR_LIMIT,
				    "%s expands past the limit of %d times its size; "
				    "if you trust it, decompress it first",
				    input->name, LIMIT_EXPANSION);
		if (!fd_write_sparse(copy, block, size))
			return fail_to_spool(input, error);
	}
	if (ftruncate(copy, input->size) != 0)
		return fail_to_spool(input, error);
	input->packed_size = archive_filter_bytes(reader, -1);
	input->cut = status != ARCHIVE_EOF;
	fd_clear(&input->fd);
	input->fd = fd_steal(&copy);
	g_clear_pointer(&input->path, g_free);
	return true;
}

static bool make_plain(struct input *input, bool is_seekable, GError **error)
{
	g_autoptr(ArchiveReader) reader = archive_read_new();
	archive_read_support_filter_gzip(reader);
	archive_read_support_filter_bzip2(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
	archive_read_support_format_raw(reader);
	archive_read_support_format_empty(reader);
	struct archive_entry *entry;
	int status = archive_read_open_fd(reader, input->fd, BLOCK_SIZE);
	if (status == ARCHIVE_OK)
		status = archive_read_next_header(reader, &entry);
	if (status == ARCHIVE_EOF)
		return fail(error, ERROR_INVALID,
			    "%s is empty; check that whatever made or copied it succeeded",
			    input->name);
	if (status != ARCHIVE_OK)
		return fail(error, ERROR_INVALID, "%s is cut or damaged: %s; copy it again",
			    input->name, archive_error_string(reader) ?: "it does not decompress");
	if (is_seekable && archive_filter_code(reader, 0) == ARCHIVE_FILTER_NONE)
		return true;
	return spool(input, reader, error);
}

static struct input *input_take(int fd, const char *name, const char *path, GError **error)
{
	g_autoptr(Input) input = g_new0(struct input, 1);
	input->fd = fd;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0) {
		fail_errno(error, "cannot open %s", name);
		return NULL;
	}
	input->name = g_strdup(name);
	input->path = g_strdup(path);
	input->size = input->packed_size = status.st_size;
	input->is_folder = S_ISDIR(status.st_mode);
	if (input->is_folder)
		return g_steal_pointer(&input);

	if (!make_plain(input, S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0, error))
		return NULL;
	ssize_t got = fd_read_at(input->fd, input->head, INPUT_HEAD_SIZE, 0);
	if (got < 0 || lseek(input->fd, 0, SEEK_SET) < 0) {
		fail_errno(error, "cannot read %s", name);
		return NULL;
	}
	input->head_size = got;
	return g_steal_pointer(&input);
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
	if (isatty(STDIN_FILENO)) {
		fail(error, ERROR_USAGE,
		     "standard input is a terminal; name a file, or pipe one in");
		return NULL;
	}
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
