#include "archive/container/bundle.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "archive/container/libarchive.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/os/file.h"
#include "base/text.h"

#define PIECE_SIZE (64 * KIB)
#define MAX_ARCHIVES 100000

struct walk {
	struct bundle *bundle;
	const struct input *input;
	struct archive *reader;
	GHashTable *unpacked; // from a folder's path to its struct bundled
	int spool;	      // the members of all those, end to end
	uint64_t spool_size;
	uint64_t expanded, limit;
	size_t piece_size;
	char piece[PIECE_SIZE];
};

static bool is_zip(const struct input *input)
{
	return input->head_size >= 4 && memcmp(input->head, "PK\3\4", 4) == 0;
}

bool bundle_recognize(const struct input *input)
{
	struct tar_header header;
	return is_zip(input) ||
	       (input->head_size >= TAR_BLOCK && tar_header_decode(input->head, &header));
}

static void bundled_free(void *data)
{
	struct bundled *archive = data;
	g_free(archive->path);
	input_free(archive->input);
	g_clear_pointer(&archive->members, member_list_free);
	g_clear_error(&archive->error);
	g_free(archive);
}

static bool is_named_as_piece(const char *path)
{
	return fnmatch("*pieces/[0-9]*/[0-9]*T*Z-*s.opar", path, 0) == 0;
}

static struct bundled *add_archive(struct walk *walk, const char *path)
{
	struct bundled *archive = g_new0(struct bundled, 1);
	archive->path = g_strdup(path);
	archive->is_piece = is_named_as_piece(path);
	g_ptr_array_add(walk->bundle->archives, archive);
	return archive;
}

static void note_fault(struct walk *walk)
{
	if (!walk->bundle->fault)
		walk->bundle->fault =
			g_strchomp(g_strdup(archive_error_string(walk->reader) ?: "it ends early"));
}

/** Returns false at the entry's end, and at damage. */
static bool read_piece(struct walk *walk)
{
	ssize_t got = archive_read_data(walk->reader, walk->piece, PIECE_SIZE);
	if (got < 0)
		note_fault(walk);
	walk->piece_size = MAX(got, 0);
	walk->expanded += walk->piece_size;
	return got > 0;
}

static bool check_expansion(const struct walk *walk, GError **error)
{
	return walk->expanded <= walk->limit ||
	       fail(error, ERROR_LIMIT,
		    "it expands past the limit of %d times its size, or 64 GiB; if you trust it, "
		    "unpack it first",
		    LIMIT_EXPANSION);
}

/** Appends the piece that was read, and the rest of its entry, to @fd. */
static bool copy_entry(struct walk *walk, int fd, uint64_t *size, GError **error)
{
	do {
		*size += walk->piece_size;
		if (!check_expansion(walk, error))
			return false;
		if (!fd_write_sparse(fd, walk->piece, walk->piece_size))
			return fail_errno(error, "cannot unpack it into %s", g_get_tmp_dir());
	} while (read_piece(walk));
	return ftruncate(fd, *size) == 0 ||
	       fail_errno(error, "cannot unpack it into %s", g_get_tmp_dir());
}

static bool take_member(struct walk *walk, const char *path, const char *name, GError **error)
{
	if (walk->spool < 0 && (walk->spool = fd_open_scratch(error)) < 0)
		return false;
	uint64_t offset = walk->spool_size;
	if (!copy_entry(walk, walk->spool, &walk->spool_size, error))
		return false;
	g_autofree char *folder = g_strndup(path, name - path - (name > path));
	struct bundled *archive = g_hash_table_lookup(walk->unpacked, folder);
	// Chunks of two archives must never be taken for one segment's.
	if (!archive || g_hash_table_contains(archive->members->places, name)) {
		archive = add_archive(walk, folder);
		archive->members = member_list_new();
		g_hash_table_replace(walk->unpacked, archive->path, archive);
	}
	struct member_place place = { offset, walk->spool_size - offset };
	member_list_add(archive->members, name, place);
	if (g_str_has_prefix(name, "files/"))
		member_list_add(walk->bundle->files, name, place);
	return true;
}

static char *name_of(const struct walk *walk, const char *path)
{
	return g_build_filename(walk->input->name, path, NULL);
}

static bool take_file(struct walk *walk, const char *path, GError **error)
{
	AUTO_CLOSE int fd = fd_open_scratch(error);
	uint64_t size = 0;
	if (fd < 0 || !copy_entry(walk, fd, &size, error))
		return false;
	struct bundled *archive = add_archive(walk, path);
	g_autofree char *name = name_of(walk, path);
	archive->input = input_open_fd(fd, name, &archive->error);
	if (archive->input)
		walk->expanded += archive->input->size - MIN(size, archive->input->size);
	return check_expansion(walk, error);
}

/** The end of @path that is a member's name, or NULL. */
static const char *find_member_name(const char *path)
{
	for (const char *name = path; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL)
		if (member_is_name(name))
			return name;
	return NULL;
}

// macOS adds a file "._NAME" with the attributes of each.
static bool is_named_as_archive(const char *path)
{
	const char *name = text_base_name(path);
	return !g_str_has_prefix(name, "._") &&
	       (g_str_has_suffix(name, ".opar") || g_str_has_suffix(name, ".opar.bz2"));
}

static bool take_entry(struct walk *walk, struct archive_entry *entry, GError **error)
{
	if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry))
		return true;
	g_autofree char *path = g_strdup(archive_entry_pathname(entry) ?: "unnamed");
	g_strdelimit(path, "\\", '/');
	const char *name = find_member_name(path);
	bool has_bytes = read_piece(walk);
	if (name)
		return take_member(walk, path, name, error);
	// A store may hold an empty piece, and the draft of one that it holds already.
	if (is_named_as_piece(path) ? !has_bytes : fnmatch("*drafts/*.part", path, 0) == 0)
		return check_expansion(walk, error);
	if (is_named_as_archive(path) ||
	    (has_bytes && input_bytes_begin_archive(walk->piece, walk->piece_size)))
		return (!has_bytes && walk->bundle->fault) || take_file(walk, path, error);
	return check_expansion(walk, error);
}

static bool take_entries(struct walk *walk, GError **error)
{
	struct archive_entry *entry;
	uint32_t count = 0;
	lseek(walk->input->fd, 0, SEEK_SET);
	int status = archive_read_open_fd(walk->reader, walk->input->fd, PIECE_SIZE);
	while (status != ARCHIVE_FATAL) {
		status = archive_read_next_header(walk->reader, &entry);
		if (status == ARCHIVE_EOF)
			return true;
		if (!member_count(&count, error))
			return false;
		// Names outside the locale's character set give a warning.
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			note_fault(walk);
		else if (!take_entry(walk, entry, error))
			return false;
		if (walk->bundle->archives->len > MAX_ARCHIVES)
			return fail(error, ERROR_LIMIT,
				    "it holds more archives than the limit of %d", MAX_ARCHIVES);
	}
	note_fault(walk);
	return true;
}

static bool is_set_aside(const char *path)
{
	return g_str_has_suffix(path, ".old") || fnmatch("*.old.[0-9]*", path, 0) == 0 ||
	       fnmatch("*samples/previous/*.opar", path, 0) == 0 ||
	       fnmatch("*samples/interrupted/*.opar", path, 0) == 0;
}

// Other programs have folders called files or segments too.
static bool is_stray(const struct bundled *archive)
{
	return archive->members &&
	       !g_hash_table_contains(archive->members->places, MEMBER_HEADER) &&
	       !g_hash_table_contains(archive->members->places, MEMBER_MANIFEST) &&
	       !g_hash_table_contains(archive->members->places, "segments/000000/000000.zst");
}

static void choose_archives(struct walk *walk)
{
	GPtrArray *archives = walk->bundle->archives;
	bool has_current = false;
	for (unsigned i = 0; i < archives->len; i++) {
		const struct bundled *archive = archives->pdata[i];
		has_current |= !is_stray(archive) && !is_set_aside(archive->path);
	}
	for (unsigned i = archives->len; i--;) {
		struct bundled *archive = archives->pdata[i];
		g_autofree char *name = name_of(walk, archive->path);
		if (is_stray(archive) || (has_current && is_set_aside(archive->path)))
			g_ptr_array_remove_index(archives, i);
		else if (archive->members)
			archive->input = input_of_scratch(walk->spool, name, &archive->error);
	}
}

bool bundle_read(struct bundle *bundle, const struct input *input, GError **error)
{
	*bundle = (struct bundle){ g_ptr_array_new_with_free_func(bundled_free),
				   .files = member_list_new() };
	g_autoptr(ArchiveReader) reader = archive_read_new();
	archive_read_support_format_tar(reader);
	archive_read_support_format_zip(reader);
	archive_read_set_format_option(reader, "tar", "read_concatenated_archives", "1");
	g_autoptr(GHashTable) unpacked = g_hash_table_new(hash_string, g_str_equal);
	g_autofree struct walk *walk = g_new(struct walk, 1);
	*walk = (struct walk){ bundle, input, reader, unpacked, .spool = -1 };
	walk->limit = MIN(expansion_limit(input->packed_size), LIMIT_SPOOL_SIZE);
	bool is_read = take_entries(walk, error);
	if (is_read && input->cut)
		note_fault(walk);
	if (is_read)
		choose_archives(walk);
	if (is_read && walk->spool >= 0)
		is_read = (bundle->spool = input_of_scratch(walk->spool, input->name, error));
	fd_clear(&walk->spool);
	return is_read;
}

void bundle_clear(struct bundle *bundle)
{
	g_clear_pointer(&bundle->archives, g_ptr_array_unref);
	g_clear_pointer(&bundle->spool, input_free);
	g_clear_pointer(&bundle->files, member_list_free);
	g_clear_pointer(&bundle->fault, g_free);
}
