#include "archive/locate/package.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/container/libarchive.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/os/file.h"
#include "base/text.h"

#define PIECE_SIZE (64 * KIB)

struct walk {
	const char *name;
	uint64_t others_limit, expanded_limit;
	package_member_fn visit;
	void *user;
	int scratch;
	uint64_t expanded, nr_members;
	struct archive *outer;
	char piece[PIECE_SIZE], outer_piece[PIECE_SIZE];
};

bool package_is_named_so(const char *name)
{
	static const char *const suffixes[] = { ".deb", ".ddeb", ".udeb", ".rpm",  ".tar",
						".tgz", ".tbz2", ".txz",  ".tzst", ".zip",
						".gz",	".bz2",	 ".xz",	  ".zst" };
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
		if (g_str_has_suffix(name, suffixes[i]))
			return true;
	return false;
}

static struct archive *reader_new(void)
{
	struct archive *reader = archive_read_new();
	libarchive_allow_compression(reader);
	archive_read_support_filter_lzma(reader);
	archive_read_support_filter_rpm(reader);
	archive_read_support_format_tar(reader);
	archive_read_support_format_cpio(reader);
	archive_read_support_format_ar(reader);
	archive_read_support_format_zip(reader);
	archive_read_support_format_raw(reader);
	archive_read_support_format_empty(reader);
	return reader;
}

static bool fail_reading(struct archive *reader, GError **error)
{
	return fail(error, ERROR_INVALID, "the package is damaged: %s",
		    archive_error_string(reader) ?: "it ends too soon");
}

static bool is_raw(struct archive *reader)
{
	return archive_format(reader) == ARCHIVE_FORMAT_RAW;
}

static char *member_path(const struct walk *walk, struct archive *reader,
			 struct archive_entry *entry)
{
	if (!is_raw(reader))
		return g_canonicalize_filename(archive_entry_pathname(entry) ?: "unnamed", "/");
	char *path = g_strconcat("/", text_base_name(walk->name), NULL);
	if (package_is_named_so(path))
		*strrchr(path, '.') = '\0';
	return path;
}

// What lies between the members of a tar file counts too, since a header may take megabytes.
static bool check_expansion(const struct walk *walk, struct archive *reader, GError **error)
{
	return MAX(walk->expanded, (uint64_t)archive_filter_bytes(reader, 0)) <=
		       walk->expanded_limit ||
	       fail(error, ERROR_LIMIT, "the package expands to more than %" PRIu64 " MiB",
		    walk->expanded_limit / MIB);
}

// Unwanted members are read too, not skipped, so that they count towards the limit.
static bool read_member(struct walk *walk, struct archive *reader, struct archive_entry *entry,
			GError **error)
{
	if (ftruncate(walk->scratch, 0) || lseek(walk->scratch, 0, SEEK_SET))
		return fail_errno(error, "cannot unpack it");
	uint64_t size = 0, limit = walk->others_limit;
	for (ssize_t got; (got = archive_read_data(reader, walk->piece, PIECE_SIZE)); size += got) {
		if (got < 0)
			return fail_reading(reader, error);
		if (!size && got >= SELFMAG && !memcmp(walk->piece, ELFMAG, SELFMAG))
			limit = LIMIT_FILE_SIZE;
		if (is_raw(reader) && size + got > limit)
			return true;
		walk->expanded += got;
		if (!check_expansion(walk, reader, error))
			return false;
		// With holes, a bomb does not fill the disk before it is refused.
		if (size + got <= limit && !fd_write_sparse(walk->scratch, walk->piece, got))
			return fail_errno(error, "cannot unpack it into %s", g_get_tmp_dir());
	}
	if (!size || size > limit)
		return true;
	if (ftruncate(walk->scratch, size))
		return fail_errno(error, "cannot unpack it into %s", g_get_tmp_dir());
	g_autofree char *path = member_path(walk, reader, entry);
	struct package_member member = { path, archive_entry_mtime(entry), walk->scratch, size };
	return walk->visit(&member, walk->user, error);
}

static la_ssize_t read_outer(struct archive *inner, void *data, const void **piece)
{
	struct walk *walk = data;
	*piece = walk->outer_piece;
	return archive_read_data(walk->outer, walk->outer_piece, PIECE_SIZE);
}

static bool is_deb_payload(struct archive *reader, struct archive_entry *entry)
{
	return (archive_format(reader) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_AR &&
	       g_str_has_prefix(archive_entry_pathname(entry) ?: "", "data.tar");
}

static bool read_members(struct walk *walk, struct archive *reader, GError **error)
{
	struct archive_entry *entry;
	for (int status; (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
		// Names outside the locale's character set give a warning.
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return fail_reading(reader, error);
		if (is_raw(reader) && archive_filter_count(reader) == 1)
			return fail(error, ERROR_UNSUPPORTED, "it is neither ELF nor a package");
		if (++walk->nr_members > LIMIT_MEMBERS)
			return fail(error, ERROR_LIMIT, "the package has more than %d members",
				    LIMIT_MEMBERS);
		if (!check_expansion(walk, reader, error))
			return false;
		if (!walk->outer && is_deb_payload(reader, entry)) {
			g_autoptr(ArchiveReader) inner = reader_new();
			walk->outer = reader;
			if (archive_read_open(inner, walk, NULL, read_outer, NULL) != ARCHIVE_OK)
				return fail_reading(inner, error);
			return read_members(walk, inner, error);
		}
		if (archive_entry_filetype(entry) == AE_IFREG &&
		    !read_member(walk, reader, entry, error))
			return false;
	}
	return true;
}

bool package_read(int fd, const char *name, uint64_t others_limit, package_member_fn visit,
		  void *user, GError **error)
{
	struct stat status;
	if (fstat(fd, &status))
		return fail_errno(error, "cannot read it");
	AUTO_CLOSE int scratch = fd_open_scratch(error);
	if (scratch < 0)
		return false;
	uint64_t limit =
		CLAMP((uint64_t)status.st_size * LIMIT_EXPANSION, 256 * MIB, LIMIT_SPOOL_SIZE);
	g_autofree struct walk *walk = g_new(struct walk, 1);
	*walk = (struct walk){ name, others_limit, limit, visit, user, scratch };
	g_autoptr(ArchiveReader) reader = reader_new();
	if (archive_read_open_fd(reader, fd, PIECE_SIZE) != ARCHIVE_OK)
		return fail_reading(reader, error);
	return read_members(walk, reader, error);
}
