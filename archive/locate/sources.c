#include "archive/locate/sources.h"

#include <sys/stat.h>

#include "archive/model/blobs.h"
#include "archive/model/object_facts.h"
#include "archive/symbols/symbolize.h"
#include "base/os/file.h"

struct source_key {
	uint32_t object, file;
};

struct wanted_source {
	struct source_key key;
	const char *path, *md5;
	const char *object_path, *build_id;
	int64_t built; // seconds
	const struct source_search *search;
	struct feedback *feedback;
};

static void list_sources(struct profile *profile, struct table *keys, struct feedback *feedback)
{
	g_autofree struct frame_name *names = name_all_frames(profile, NULL, feedback);
	profile_for_each(profile, TABLE_FRAME, frame) {
		uint32_t object = profile_frame(profile, frame)->object;
		for (uint32_t id = object ? names[frame].location : 0; id;) {
			const struct location *location = profile_location(profile, id);
			if (location->file)
				table_intern(keys, &(struct source_key){ object, location->file });
			id = location->inlined_into;
		}
	}
}

static bool has_md5(GBytes *bytes, const char *md5)
{
	g_autofree char *actual = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes);
	return g_str_equal(actual, md5);
}

/** Takes @fd, which may be -1, and returns its bytes unless something speaks against them. */
static GBytes *read_source(const struct wanted_source *wanted, int descriptor, const char *name)
{
	AUTO_CLOSE int fd = descriptor;
	if (fd < 0)
		return NULL;
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) bytes = file_read_all(fd, LIMIT_SOURCE_SIZE, &error);
	if (!bytes)
		feedback_note(wanted->feedback, "%s is not stored: %s", name, error->message);
	else if (wanted->md5 && !has_md5(bytes, wanted->md5))
		feedback_note(
			wanted->feedback,
			"%s is not stored: its checksum is not the one that %s was built from",
			name, wanted->object_path);
	else
		return g_steal_pointer(&bytes);
	return NULL;
}

bool source_is_after_build(struct timespec time, const char *binary, int64_t seconds)
{
	// Package stores give all their files a time of 0 or 1.
	if (seconds <= 1 || time.tv_sec != seconds)
		return seconds > 1 && time.tv_sec > seconds;
	struct stat status;
	return !stat(binary, &status) && status.st_mtim.tv_sec == seconds &&
	       time.tv_nsec > status.st_mtim.tv_nsec;
}

static GBytes *find_by_path(const struct wanted_source *wanted)
{
	const struct source_search *search = wanted->search;
	if (!search->opener_of || (search->paths_need_checksum && !wanted->md5))
		return NULL;
	// Reproducible builds give relative paths, and are often run in their tree.
	g_autofree char *folder = g_path_get_dirname(wanted->object_path);
	g_autofree char *path = g_build_filename(g_path_is_absolute(wanted->path) ? "" : folder,
						 wanted->path, NULL);
	AUTO_CLOSE int fd =
		file_opener_open(search->opener_of(wanted->key.object, search->user), path);
	struct stat status;
	if (fd >= 0 && !wanted->md5 && !fstat(fd, &status) &&
	    source_is_after_build(status.st_mtim, wanted->object_path, wanted->built)) {
		feedback_note(wanted->feedback,
			      "%s is not stored: it is newer than %s, so its lines may have moved; "
			      "if they have not, add it with `opar enrich --source-dir`",
			      path, wanted->object_path);
		return NULL;
	}
	return read_source(wanted, fd_steal(&fd), path);
}

/**
 * Without a checksum, a file counts only if one path is the end of the other, leaving aside the top
 * folder that a package wraps its files in. Returns the length of that end, or 0.
 */
static size_t path_agreement(const char *path, const struct indexed_file *file)
{
	if (g_str_has_suffix(file->path, path))
		return strlen(path);
	if (g_str_has_suffix(path, file->path))
		return strlen(file->path);
	const char *inner = file->is_in_package ? strchr(file->path + 1, '/') : NULL;
	return inner && g_str_has_suffix(path, inner) ? strlen(inner) : 0;
}

static GBytes *find_by_name(const struct wanted_source *wanted, const GPtrArray *files)
{
	g_autofree char *path = g_canonicalize_filename(wanted->path, "/");
	size_t best = 1;
	for (unsigned i = 0; i < files->len; i++)
		best = MAX(best, path_agreement(path, files->pdata[i]));

	g_autoptr(GBytes) found = NULL;
	for (unsigned i = 0; i < files->len; i++) {
		const struct indexed_file *file = files->pdata[i];
		if (path_agreement(path, file) != best)
			continue;
		g_autoptr(GBytes) bytes =
			read_source(wanted, indexed_file_open(file, NULL), file->name);
		if (found && bytes && !g_bytes_equal(found, bytes)) {
			feedback_note(wanted->feedback,
				      "%s is not stored: several files fit its name, %s among them",
				      wanted->path, file->name);
			return NULL;
		}
		found = found ?: g_steal_pointer(&bytes);
	}
	return g_steal_pointer(&found);
}

static GBytes *find_in_index(const struct wanted_source *wanted)
{
	const GPtrArray *files = file_index_by_name(wanted->search->index, wanted->path);
	// Namesakes are expected here, and are not worth a note each.
	struct wanted_source quietly = *wanted;
	quietly.feedback = NULL;
	for (unsigned i = 0; wanted->md5 && i < files->len; i++) {
		GBytes *bytes = read_source(&quietly, indexed_file_open(files->pdata[i], NULL), "");
		if (bytes)
			return bytes;
	}
	return find_by_name(wanted, files);
}

static GBytes *find_source(const struct wanted_source *wanted)
{
	return find_in_index(wanted) ?:
		       find_by_path(wanted) ?:
		       read_source(wanted,
				   debuginfod_open_source(wanted->search->debuginfod,
							  wanted->build_id, wanted->path),
				   wanted->path);
}

/** What the profile already says about a source. */
struct source_facts {
	uint32_t md5, blob;
};

static struct source_facts *gather_facts(const struct profile *profile, const struct table *keys)
{
	// Rows of sources that are not wanted land on the unused element 0.
	struct source_facts *facts = g_new0(struct source_facts, keys->len);
	profile_for_each(profile, TABLE_CHECKSUM, id) {
		const struct checksum *row = profile_checksum(profile, id);
		facts[table_find(keys, &(struct source_key){ row->object, row->file })].md5 =
			row->md5;
	}
	profile_for_each(profile, TABLE_LINK, id) {
		const struct link *row = profile_link(profile, id);
		if (row->role == ROLE_SOURCE && blob_is_present(profile, row->blob))
			facts[table_find(keys, &(struct source_key){ row->object, row->name })]
				.blob = row->blob;
	}
	return facts;
}

static bool is_stored(const struct profile *profile, uint32_t blob, const char *md5)
{
	g_autoptr(GBytes) bytes = blob && md5 ? blob_read(profile, blob, NULL) : NULL;
	return md5 ? bytes && has_md5(bytes, md5) : blob;
}

unsigned sources_attach(struct profile *profile, const struct source_search *search,
			struct feedback *feedback)
{
	g_auto(Table) keys;
	table_init(&keys, sizeof(struct source_key));
	list_sources(profile, &keys, feedback);
	g_autofree struct source_facts *facts = gather_facts(profile, &keys);
	g_autoptr(GArray) objects = object_facts_gather(profile);

	unsigned nr_added = 0, nr_absent = 0;
	const char *example = NULL;
	for (uint32_t i = 1; i < keys.len; i++) {
		struct source_key key = *(const struct source_key *)table_row(&keys, i);
		const struct object *object = profile_object(profile, key.object);
		struct wanted_source wanted = {
			.key = key,
			.path = profile_string(profile, key.file),
			.md5 = facts[i].md5 ? profile_string(profile, facts[i].md5) : NULL,
			.object_path = profile_string(profile, object->path),
			.build_id = profile_string(profile, object->build_id),
			.built = object_facts_at(objects, key.object)->verdict.mtime,
			.search = search,
			.feedback = feedback,
		};
		if (is_stored(profile, facts[i].blob, wanted.md5))
			continue;
		g_autoptr(GBytes) bytes = find_source(&wanted);
		if (!bytes) {
			example = nr_absent++ ? example : wanted.path;
			continue;
		}
		profile_add_link(profile,
				 &(struct link){ key.object, ROLE_SOURCE,
						 blob_add_bytes(profile, bytes), key.file });
		nr_added++;
	}
	if (nr_absent)
		feedback_note(feedback, "%u of %u source files are not stored, such as %s",
			      nr_absent, keys.len - 1 + search->nr_stored_apart, example);
	return nr_added;
}
