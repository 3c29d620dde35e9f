#include "formats/in/oprofile/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/container/libarchive.h"
#include "archive/locate/file_opener.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/folder.h"
#include "base/os/path.h"
#include "base/sorted.h"

#define TAR_MAGIC_OFFSET 257
#define TAR_BLOCK_SIZE 512

// About what the index takes for each, besides its path.
#define MEMBER_MEMORY 160
#define FOLDER_MEMORY 320

struct member {
	uint64_t offset, size; // in the tarball
	int64_t mtime;
};

struct tree {
	char *name;
	char *folder;	// NULL for a tarball
	char *admitted; // see tree_admit(); or NULL
	int fd;
	bool cut;
	GHashTable *members;  // path to struct member
	GHashTable *children; // a folder's path to a set of names, as tree_list() gives them
	uint64_t memory;      // of those two
	uint64_t total_size;  // of the members, with each hard link counted anew
};

bool tree_is_tarball(const struct input *input)
{
	return !input->is_folder && input->head_size >= TAR_BLOCK_SIZE &&
	       memcmp(input->head + TAR_MAGIC_OFFSET, "ustar", strlen("ustar")) == 0;
}

char *tree_join(const char *folder, const char *name)
{
	g_autofree char *whole = g_strconcat(folder, "/", name, NULL);
	GString *path = g_string_new(NULL);
	char *state;
	for (char *part = strtok_r(whole, "/", &state); part; part = strtok_r(NULL, "/", &state)) {
		if (strcmp(part, ".") == 0)
			continue;
		if (path->len)
			g_string_append_c(path, '/');
		g_string_append(path, part);
	}
	return g_string_free(path, false);
}

/** Lists @path in its folder, and each folder above it in its own. */
static void add_names(struct tree *tree, const char *path)
{
	g_autofree char *rest = g_strdup(path);
	for (const char *mark = "";; mark = "/") {
		char *slash = strrchr(rest, '/');
		char *name = g_strconcat(slash ? slash + 1 : rest, mark, NULL);
		*(slash ?: rest) = '\0';
		GHashTable *names = g_hash_table_lookup(tree->children, rest);
		if (names) {
			g_hash_table_add(names, name);
			return;
		}
		names = string_set_new();
		g_hash_table_add(names, name);
		g_hash_table_insert(tree->children, g_strdup(rest), names);
		tree->memory += FOLDER_MEMORY + strlen(rest);
		if (!slash)
			return;
	}
}

static void add_member(struct tree *tree, struct archive_entry *entry, uint64_t offset,
		       uint64_t tarball_size)
{
	const char *name = archive_entry_pathname(entry), *link = archive_entry_hardlink(entry);
	struct member member = { offset, archive_entry_size(entry), archive_entry_mtime(entry) };
	if (!name || strlen(name) > PATH_MAX)
		return;
	if (link) {
		g_autofree char *first = tree_join("", link);
		const struct member *original = g_hash_table_lookup(tree->members, first);
		if (!original)
			return;
		member = *original;
	} else if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_sparse_count(entry)) {
		return;
	} else if (offset > tarball_size || member.size > tarball_size - offset) {
		tree->cut = true;
		return;
	}
	char *path = tree_join("", name);
	add_names(tree, path);
	tree->memory += MEMBER_MEMORY + 2 * strlen(path);
	tree->total_size += member.size;
	g_hash_table_insert(tree->members, path, g_memdup2(&member, sizeof(member)));
}

static bool index_tarball(struct tree *tree, const struct input *input, GError **error)
{
	g_autoptr(ArchiveReader) tarball = archive_read_new();
	archive_read_support_format_tar(tarball);
	if (lseek(tree->fd, 0, SEEK_SET) < 0 ||
	    archive_read_open_fd(tarball, tree->fd, 64 * KIB) != ARCHIVE_OK)
		return fail(error, ERROR_INVALID, "%s is a damaged tarball", tree->name);

	for (unsigned count = 0; count <= LIMIT_SESSION_FILES; count++) {
		struct archive_entry *entry;
		int status = archive_read_next_header(tarball, &entry);
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
			tree->cut |= status != ARCHIVE_EOF;
			return true;
		}
		add_member(tree, entry, archive_filter_bytes(tarball, 0), input->size);
		if (tree->memory > input_memory_limit(input))
			return input_refuse_memory(input, error);
		if (tree->total_size > expansion_limit(input->packed_size))
			return fail(error, ERROR_LIMIT,
				    "with its hard links, %s expands past the limit of %d times",
				    tree->name, LIMIT_EXPANSION);
	}
	return fail(error, ERROR_LIMIT, "%s has more than %d members", tree->name,
		    LIMIT_SESSION_FILES);
}

struct tree *tree_new(const struct input *input, struct feedback *feedback, GError **error)
{
	g_autoptr(Tree) tree = g_new(struct tree, 1);
	*tree = (struct tree){ .name = g_strdup(input->name), .fd = -1 };
	if (input->is_folder) {
		tree->folder = g_strdup(input->path);
		return g_steal_pointer(&tree);
	}
	if (!tree_is_tarball(input))
		return fail_null(error, ERROR_INVALID,
				 "%s is not a folder, a tarball or an opar archive", input->name);

	tree->fd = fcntl(input->fd, F_DUPFD_CLOEXEC, 0);
	tree->members = string_map_new(g_free);
	tree->children = string_map_new((GDestroyNotify)g_hash_table_unref);
	tree->cut = input->cut;
	if (!index_tarball(tree, input, error))
		return NULL;
	if (tree->cut)
		feedback_note(feedback,
			      "%s is cut or damaged; the files before that place are used",
			      tree->name);
	return g_steal_pointer(&tree);
}

void tree_free(struct tree *tree)
{
	fd_clear(&tree->fd);
	g_clear_pointer(&tree->members, g_hash_table_unref);
	g_clear_pointer(&tree->children, g_hash_table_unref);
	g_free(tree->folder);
	g_free(tree->admitted);
	g_free(tree->name);
	g_free(tree);
}

bool tree_is_cut(const struct tree *tree)
{
	return tree->cut;
}

char *tree_name(const struct tree *tree, const char *path)
{
	return g_build_filename(tree->name, path, NULL);
}

GPtrArray *tree_list(const struct tree *tree, const char *folder)
{
	if (tree->folder) {
		// A link to a folder is not followed, so that no walk can loop.
		g_autofree char *path = g_build_filename(tree->folder, folder, NULL);
		return folder_list_marked(AT_FDCWD, path) ?: g_ptr_array_new_with_free_func(g_free);
	}
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	if (g_hash_table_contains(tree->children, folder)) {
		GHashTableIter each;
		g_hash_table_iter_init(&each, g_hash_table_lookup(tree->children, folder));
		for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
			g_ptr_array_add(names, g_strdup(name));
	}
	g_ptr_array_sort(names, sorted_compare_strings);
	return names;
}

void tree_admit(struct tree *tree, const char *folder)
{
	g_free(tree->admitted);
	tree->admitted = tree->folder ? g_build_filename(tree->folder, folder, NULL) : NULL;
}

/** tree_list() follows no link to a folder, so what it gave needs a check only if it is a link. */
static int open_in_folder(const struct tree *tree, const char *path, bool was_listed)
{
	g_autofree char *whole = g_build_filename(tree->folder, path, NULL);
	if ((was_listed && !g_file_test(whole, G_FILE_TEST_IS_SYMLINK)) ||
	    path_stays_below(whole, tree->folder) ||
	    (tree->admitted && path_stays_below(whole, tree->admitted)))
		return file_opener_open(&local_opener, whole);
	errno = g_file_test(whole, G_FILE_TEST_EXISTS) ? EXDEV : ENOENT;
	return -1;
}

static bool fail_to_open(const char *name, GError **error)
{
	if (errno == EXDEV)
		return fail(error, ERROR_INVALID, "a link leads %s out of the session", name);
	return fail_errno(error, "cannot open %s", name);
}

int tree_open(const struct tree *tree, const char *path)
{
	if (tree->folder)
		return open_in_folder(tree, path, false);
	const struct member *member = g_hash_table_lookup(tree->members, path);
	if (!member) {
		errno = ENOENT;
		return -1;
	}
	AUTO_CLOSE int copy = fd_open_scratch(NULL);
	struct timespec times[] = { { member->mtime }, { member->mtime } };
	if (copy < 0 || !fd_copy(copy, tree->fd, member->offset, member->size) ||
	    futimens(copy, times) < 0 || lseek(copy, 0, SEEK_SET) < 0)
		return -1;
	return fd_steal(&copy);
}

struct input *tree_open_input(const struct tree *tree, const char *path, GError **error)
{
	g_autofree char *name = tree_name(tree, path);
	AUTO_CLOSE int fd = tree_open(tree, path);
	if (fd < 0) {
		fail_to_open(name, error);
		return NULL;
	}
	// By its path, a stored file is opened only while it is read.
	return tree->folder ? input_open(name, error) : input_open_fd(fd, name, error);
}

GBytes *tree_read(const struct tree *tree, const char *path, uint64_t limit, GError **error)
{
	const struct member *member =
		tree->folder ? NULL : g_hash_table_lookup(tree->members, path);
	if (member && member->size > limit)
		return fail_null(error, ERROR_LIMIT, "it is larger than %u MiB",
				 (unsigned)(limit / MIB));
	if (member) {
		g_autofree char *bytes = g_malloc(member->size);
		ssize_t size = fd_read_at(tree->fd, bytes, member->size, member->offset);
		if (size >= 0)
			return g_bytes_new_take(g_steal_pointer(&bytes), size);
	}
	AUTO_CLOSE int fd = tree->folder ? open_in_folder(tree, path, true) : tree_open(tree, path);
	if (fd < 0) {
		fail_to_open("it", error);
		return NULL;
	}
	return file_read_all(fd, limit, error);
}
