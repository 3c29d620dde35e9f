#include "analyze/rewrite/extract.h"

#include <errno.h>
#include <fcntl.h>

#include "analyze/rewrite/tree.h"
#include "archive/elf/survey.h"
#include "archive/locate/companions.h"
#include "archive/model/blobs.h"
#include "archive/model/object_facts.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/text.h"

#define PERF_CACHE "/.debug"
#define VERSIONS_DIR "/.versions"

struct extraction {
	const struct profile *profile;
	const char *folder;
	int tree;
	char **written;	  // by blob: its path in the tree
	bool *is_damaged; // by blob
	GPtrArray *links; // pairs of path and target, made last so that files get their names first
	struct extraction_summary *summary;
	struct feedback *feedback;
};

/** One file of an object, once it is in the tree. */
struct placed_file {
	enum link_role role;
	const char *path;
	struct elf_survey *survey;
};

/** Takes @name, which may be NULL. */
static void plan_link(struct extraction *extraction, char *name, const char *target)
{
	if (name) {
		g_ptr_array_add(extraction->links, tree_path(name));
		g_ptr_array_add(extraction->links, g_strdup(target));
	}
	g_free(name);
}

struct output_file {
	int fd;
	bool failed;
};

static bool write_part(const void *data, size_t size, void *user, GError **error)
{
	struct output_file *file = user;
	file->failed = !fd_write_all(file->fd, data, size);
	return !file->failed || fail_errno(error, "cannot write it");
}

/** Creates the file for @link at *@path or, if that is taken, changes *@path to a free one. */
static int create_file(struct extraction *extraction, const struct link *link, char **path)
{
	unsigned mode = link->role == ROLE_BINARY ? 0755 : 0644;
	int fd = g_str_has_prefix(*path, VERSIONS_DIR)
			 ? (errno = EEXIST, -1)
			 : tree_create_file(extraction->tree, *path, mode);
	if (fd >= 0 || !tree_name_is_at_fault(errno))
		return fd;
	g_autofree char *wanted = *path;
	const char *name = text_base_name(wanted);
	*path = g_strdup_printf(VERSIONS_DIR "/%u/%.200s", link->blob, *name ? name : "file");
	feedback_note(extraction->feedback, "the name %s is not free, so one such file is at %s",
		      wanted, *path + 1);
	return tree_create_file(extraction->tree, *path, mode);
}

/** Fails only if the folder does. */
static bool write_file(struct extraction *extraction, const struct link *link, const char *name,
		       GError **error)
{
	if (extraction->written[link->blob])
		plan_link(extraction, g_strdup(name), extraction->written[link->blob]);
	if (extraction->written[link->blob] || extraction->is_damaged[link->blob])
		return true;
	g_autofree char *path = tree_path(name);
	AUTO_CLOSE int fd = create_file(extraction, link, &path);
	if (fd < 0)
		return fail_errno(error, "cannot create %s%s", extraction->folder, path);

	g_autoptr(GError) cause = NULL;
	struct output_file file = { fd };
	if (blob_stream(extraction->profile, link->blob, write_part, &file, &cause)) {
		extraction->written[link->blob] = g_steal_pointer(&path);
		extraction->summary->nr_files++;
		return true;
	}
	tree_remove_file(extraction->tree, path);
	if (file.failed)
		return fail(error, cause->code, "%s%s: %s", extraction->folder, path,
			    cause->message);
	feedback_note(extraction->feedback, "%s is not extracted: %s", name, cause->message);
	extraction->is_damaged[link->blob] = true;
	extraction->summary->nr_damaged++;
	return true;
}

static struct elf_survey *survey(const struct extraction *extraction, const char *path)
{
	g_autoptr(GError) error = NULL;
	AUTO_CLOSE int fd = openat(extraction->tree, path + 1, O_RDONLY | O_CLOEXEC);
	struct elf_survey *found = elf_survey_read(fd, extraction->feedback, &error);
	if (!found)
		feedback_note(extraction->feedback, "%s gets no links: %s", path, error->message);
	return found;
}

// gdb looks for a .dwo file where it was built, and then below the folder of the file that names
// it.
static void link_split_dwarf(struct extraction *extraction, const GArray *files,
			     const struct placed_file *dwarf, const char *binary_path)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(hash_int64, g_int64_equal);
	for (unsigned i = 0; i < files->len; i++) {
		const struct placed_file *file = &g_array_index(files, struct placed_file, i);
		if (file->role == ROLE_DWP)
			plan_link(extraction, g_strconcat(binary_path, ".dwp", NULL), file->path);
		if (file->role == ROLE_DWO && file->survey->dwo_ids->len)
			g_hash_table_insert(by_id, file->survey->dwo_ids->data, (void *)file->path);
	}
	g_autofree char *folder = g_path_get_dirname(dwarf->path);
	const GArray *skeletons = dwarf->survey->skeletons;
	for (unsigned i = 0; i < skeletons->len; i++) {
		const struct skeleton *skeleton = &g_array_index(skeletons, struct skeleton, i);
		const char *target = g_hash_table_lookup(by_id, &skeleton->id);
		if (target)
			plan_link(extraction, g_build_filename(folder, skeleton->name, NULL),
				  target);
	}
}

static const struct placed_file *richest(const GArray *files, enum link_role role)
{
	const struct placed_file *best = NULL;
	for (unsigned i = 0; i < files->len; i++) {
		const struct placed_file *file = &g_array_index(files, struct placed_file, i);
		if (file->role == role &&
		    (!best || elf_identity_richness(file->survey->identity) >=
				      elf_identity_richness(best->survey->identity)))
			best = file;
	}
	return best;
}

static void link_dwz(struct extraction *extraction, const struct placed_file *dwz,
		     const struct placed_file *dwarf)
{
	const char *link = dwarf->survey->identity->alt_link;
	if (!dwz || !link)
		return;
	g_autofree char *folder = g_path_get_dirname(dwarf->path);
	plan_link(extraction,
		  build_id_path(SYSTEM_DEBUG_DIR, dwarf->survey->identity->alt_id, ".debug"),
		  dwz->path);
	plan_link(extraction, g_build_filename(*link == '/' ? "" : folder, link, NULL), dwz->path);
}

static void link_object(struct extraction *extraction, const struct object *object,
			const GArray *files)
{
	const struct placed_file *binary = richest(files, ROLE_BINARY);
	const struct placed_file *debug = richest(files, ROLE_DEBUGINFO);
	const struct placed_file *dwarf = debug ?: binary;
	if (!dwarf)
		return;
	if (binary && elf_identity_richness(binary->survey->identity) & ELF_HAS_DWARF &&
	    !(dwarf->survey->identity->contents & ELF_HAS_DWARF))
		dwarf = binary;

	const char *id = (binary ?: dwarf)->survey->identity->build_id;
	if (dwarf == debug || dwarf->survey->identity->contents & ELF_HAS_DWARF) {
		plan_link(extraction, build_id_path(SYSTEM_DEBUG_DIR, id, ".debug"), dwarf->path);
		plan_link(extraction, build_id_path(PERF_CACHE, id, "/debug"), dwarf->path);
	}
	link_dwz(extraction, richest(files, ROLE_DWZ), dwarf);
	if (!binary)
		return;
	plan_link(extraction, build_id_path(SYSTEM_DEBUG_DIR, id, ""), binary->path);
	plan_link(extraction,
		  build_id_path(PERF_CACHE, id, object->kind == OBJECT_VDSO ? "/vdso" : "/elf"),
		  binary->path);
	if (debug && binary->survey->identity->debug_link) {
		g_autofree char *folder = g_path_get_dirname(binary->path);
		plan_link(extraction,
			  g_build_filename(folder, ".debug", binary->survey->identity->debug_link,
					   NULL),
			  debug->path);
	}
	link_split_dwarf(extraction, files, dwarf, binary->path);
}

static void placed_file_clear(void *file)
{
	elf_survey_free(((struct placed_file *)file)->survey);
}

static bool extract_object(struct extraction *extraction, const struct object *object,
			   const GArray *links, GError **error)
{
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct placed_file));
	g_array_set_clear_func(files, placed_file_clear);
	for (unsigned i = 0; i < links->len; i++) {
		const struct link *link = &g_array_index(links, struct link, i);
		uint32_t name = link->role == ROLE_BINARY ? object->path : link->name;
		if (!write_file(extraction, link, profile_string(extraction->profile, name), error))
			return false;
		struct placed_file file = { link->role, extraction->written[link->blob] };
		if (file.path && link->role != ROLE_SOURCE &&
		    (file.survey = survey(extraction, file.path)))
			g_array_append_val(files, file);
	}
	link_object(extraction, object, files);
	return true;
}

static bool extract_all(struct extraction *extraction, GError **error)
{
	const struct profile *profile = extraction->profile;
	g_autoptr(GArray) facts = object_facts_gather(profile);
	profile_for_each(profile, TABLE_OBJECT, id) {
		if (!extract_object(extraction, profile_object(profile, id),
				    object_facts_at(facts, id)->links, error))
			return false;
		feedback_progress(extraction->feedback, "extracting", id, facts->len - 1);
	}
	if (extraction->links->len)
		plan_link(extraction, g_strdup("/.build-id"), SYSTEM_DEBUG_DIR "/.build-id");
	char **links = (char **)extraction->links->pdata;
	for (unsigned i = 0; i < extraction->links->len; i += 2)
		if (!tree_link(extraction->tree, links[i], links[i + 1]) &&
		    !tree_name_is_at_fault(errno))
			return fail_errno(error, "cannot create %s%s", extraction->folder,
					  links[i]);
	return true;
}

bool profile_extract(const struct profile *profile, const char *folder,
		     struct extraction_summary *summary, struct feedback *feedback, GError **error)
{
	*summary = (struct extraction_summary){ 0 };
	AUTO_CLOSE int tree = tree_create(folder, error);
	if (tree < 0)
		return false;
	uint32_t nr_blobs = profile_len(profile, TABLE_BLOB);
	g_autoptr(GPtrArray) written = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_set_size(written, nr_blobs);
	g_autofree bool *is_damaged = g_new0(bool, nr_blobs);
	g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
	struct extraction extraction = { profile,    folder, tree,    (char **)written->pdata,
					 is_damaged, links,  summary, feedback };
	return extract_all(&extraction, error);
}
