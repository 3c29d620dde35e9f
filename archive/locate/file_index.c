#include "archive/locate/file_index.h"

#include <elf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/elf/split_dwarf.h"
#include "archive/locate/package.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/text.h"

struct file_index {
	GPtrArray *files, *without_id;
	GHashTable *by_id, *by_dwo_id, *by_name; // strings to arrays of files
	bool with_sources;
	struct file_opener opener;
	struct feedback *feedback;
	const char *package; // the one being read
	int spool;	     // the members of all packages, end to end
	uint64_t spool_size;
};

static const GPtrArray no_files;

static void indexed_file_free(void *data)
{
	struct indexed_file *file = data;
	g_free(file->name);
	g_free(file->path);
	elf_identity_free(file->identity);
	g_free(file);
}

/** Takes @key. */
static void lookup_add(GHashTable *lookup, char *key, struct indexed_file *file)
{
	GPtrArray *files = g_hash_table_lookup(lookup, key);
	if (files)
		g_free(key);
	else
		g_hash_table_insert(lookup, key, files = g_ptr_array_new());
	g_ptr_array_add(files, file);
}

static char *dwo_key(uint64_t id)
{
	return text_hex(&id, sizeof(id));
}

static bool starts_as_elf(int fd)
{
	char magic[SELFMAG];
	return fd_read_at(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
}

static void add_identity(struct file_index *index, struct indexed_file *file, int fd)
{
	g_autoptr(GError) error = NULL;
	struct elf_identity *identity = file->identity = elf_identity_read(fd, &error);
	if (!identity) {
		feedback_note(index->feedback, "%s is not used: %s", file->name, error->message);
		return;
	}
	identity->mtime = file->mtime;
	const char *id = identity->supplement_id ?: identity->build_id;
	if (id)
		lookup_add(index->by_id, build_id_key(id), file);
	else
		g_ptr_array_add(index->without_id, file);
	if (identity->contents & (ELF_IS_DWO | ELF_IS_DWP)) {
		g_autoptr(GArray) ids = split_dwarf_ids(fd);
		for (unsigned i = 0; i < ids->len; i++)
			lookup_add(index->by_dwo_id, dwo_key(g_array_index(ids, uint64_t, i)),
				   file);
	}
}

/** Takes the strings of @fields. */
static void add_file(struct file_index *index, int fd, const struct indexed_file *fields)
{
	struct indexed_file *file = g_memdup2(fields, sizeof(*fields));
	file->index = index;
	g_ptr_array_add(index->files, file);
	lookup_add(index->by_name, g_strdup(text_base_name(file->path)), file);
	if (starts_as_elf(fd))
		add_identity(index, file, fd);
}

static bool append_range(int to, int from, off_t offset, uint64_t size, GError **error)
{
	return fd_copy(to, from, offset, size) ||
	       fail_errno(error, "cannot unpack a package into %s", g_get_tmp_dir());
}

/** Puts @member at the end of the spool, and keeps its holes. */
static bool spool_member(struct file_index *index, const struct package_member *member,
			 GError **error)
{
	if (ftruncate(index->spool, index->spool_size + member->size))
		return fail_errno(error, "cannot unpack a package into %s", g_get_tmp_dir());
	for (off_t start, end = 0; (start = lseek(member->fd, end, SEEK_DATA)) >= 0;) {
		end = lseek(member->fd, start, SEEK_HOLE);
		lseek(index->spool, index->spool_size + start, SEEK_SET);
		if (!append_range(index->spool, member->fd, start, end - start, error))
			return false;
	}
	return errno == ENXIO || fail_errno(error, "cannot unpack a package");
}

static bool add_member(const struct package_member *member, void *user, GError **error)
{
	struct file_index *index = user;
	if (index->spool_size + member->size > LIMIT_SPOOL_SIZE)
		return fail(error, ERROR_LIMIT, "the packages expand to more than %u GiB in all",
			    (unsigned)(LIMIT_SPOOL_SIZE / GIB));
	if (index->spool < 0 && (index->spool = fd_open_scratch(error)) < 0)
		return false;
	if (!spool_member(index, member, error))
		return false;
	add_file(index, member->fd,
		 &(struct indexed_file){ .name = g_strconcat(index->package, member->path, NULL),
					 .path = g_strdup(member->path),
					 .mtime = member->mtime,
					 .is_in_package = true,
					 .spool = index->spool,
					 .offset = index->spool_size,
					 .size = member->size });
	index->spool_size += member->size;
	return true;
}

static bool add_package(struct file_index *index, int fd, const char *name, GError **error)
{
	index->package = name;
	return package_read(fd, name, index->with_sources ? LIMIT_SOURCE_SIZE : 0, add_member,
			    index, error);
}

/** @path is the part of @name below its folder, or NULL if the user named the file itself. */
static bool add_local(struct file_index *index, const char *name, const char *path, GError **error)
{
	struct stat status;
	AUTO_CLOSE int fd = file_opener_open(&index->opener, name);
	if (fd < 0 && errno == EINVAL)
		return fail(error, ERROR_INVALID, "it is neither a folder nor a regular file");
	if (fd < 0 || fstat(fd, &status))
		return fail_errno(error, "cannot open it");
	bool is_elf = starts_as_elf(fd);
	if (!is_elf && (!path || package_is_named_so(name))) {
		g_autoptr(GError) cause = NULL;
		if (add_package(index, fd, name, &cause))
			return true;
		if (cause->code != ERROR_UNSUPPORTED || !(path || index->with_sources))
			return fail(error, cause->code, "%s", cause->message);
	}
	if (is_elf || index->with_sources)
		add_file(index, fd,
			 &(struct indexed_file){
				 .name = g_strdup(name),
				 .path = g_build_filename("/", path ?: text_base_name(name), NULL),
				 .mtime = status.st_mtime,
				 .is_place = !path,
				 .spool = -1 });
	return true;
}

// A bad file inside a folder costs only a note.
static bool add_listed(struct file_index *index, const struct listed_file *file, GError **error)
{
	g_autoptr(GError) cause = NULL;
	if (add_local(index, file->name, file->path, &cause))
		return true;
	if (!file->path)
		return fail(error, cause->code, "%s: %s", file->place, cause->message);
	feedback_note(index->feedback, "%s: %s", file->name, cause->message);
	return true;
}

struct file_index *file_index_of(const GArray *listing, const struct file_opener *opener,
				 bool with_sources, struct feedback *feedback, GError **error)
{
	g_autoptr(FileIndex) index = g_new(struct file_index, 1);
	*index = (struct file_index){
		.files = g_ptr_array_new_with_free_func(indexed_file_free),
		.without_id = g_ptr_array_new(),
		.by_id = string_map_new((GDestroyNotify)g_ptr_array_unref),
		.by_dwo_id = string_map_new((GDestroyNotify)g_ptr_array_unref),
		.by_name = string_map_new((GDestroyNotify)g_ptr_array_unref),
		.with_sources = with_sources,
		.opener = *opener,
		.feedback = feedback,
		.spool = -1,
	};
	for (unsigned i = 0; i < listing->len; i++)
		if (!add_listed(index, &g_array_index(listing, struct listed_file, i), error))
			return NULL;
	return g_steal_pointer(&index);
}

struct file_index *file_index_new(char *const *places, bool with_sources, struct feedback *feedback,
				  GError **error)
{
	g_autoptr(GArray) listing = file_listing_new(places, feedback, error);
	return listing ? file_index_of(listing, &local_opener, with_sources, feedback, error)
		       : NULL;
}

void file_index_free(struct file_index *index)
{
	if (!index)
		return;
	g_hash_table_unref(index->by_id);
	g_hash_table_unref(index->by_dwo_id);
	g_hash_table_unref(index->by_name);
	g_ptr_array_unref(index->without_id);
	g_ptr_array_unref(index->files);
	fd_clear(&index->spool);
	g_free(index);
}

static const GPtrArray *look_up(GHashTable *lookup, const char *key)
{
	return (const GPtrArray *)g_hash_table_lookup(lookup, key) ?: &no_files;
}

const GPtrArray *file_index_by_id(const struct file_index *index, const char *id)
{
	g_autofree char *key = id ? build_id_key(id) : NULL;
	return index && key ? look_up(index->by_id, key) : &no_files;
}

const GPtrArray *file_index_by_dwo_id(const struct file_index *index, uint64_t id)
{
	g_autofree char *key = dwo_key(id);
	return index ? look_up(index->by_dwo_id, key) : &no_files;
}

const GPtrArray *file_index_by_name(const struct file_index *index, const char *path)
{
	return index ? look_up(index->by_name, text_base_name(path)) : &no_files;
}

const GPtrArray *file_index_without_id(const struct file_index *index)
{
	return index ? index->without_id : &no_files;
}

int indexed_file_open(const struct indexed_file *file, GError **error)
{
	if (file->spool < 0) {
		int fd = file_opener_open(&file->index->opener, file->name);
		if (fd < 0)
			fail_errno(error, "cannot open %s", file->name);
		return fd;
	}
	AUTO_CLOSE int fd = fd_open_scratch(error);
	if (fd < 0 || !append_range(fd, file->spool, file->offset, file->size, error))
		return -1;
	futimens(fd, (struct timespec[]){ { file->mtime }, { file->mtime } });
	return fd_steal(&fd);
}
