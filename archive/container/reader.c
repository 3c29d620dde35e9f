#include "archive/container/reader.h"

#include <fcntl.h>
#include <unistd.h>

#include "archive/container/bundle.h"
#include "archive/container/loader.h"
#include "archive/container/member_scan.h"
#include "base/error.h"
#include "base/hash.h"

#define MAX_NESTING 4
#define MAX_NAMES_IN_NOTE 5

static bool load_input(struct loading *loading, const struct input *input, unsigned depth,
		       GError **error);
static bool load_bundle(struct loading *loading, const struct input *input, unsigned depth,
			GError **error);

// Any of our names will do: the first header may be damaged, or the tar packed anew. But those
// within another file's bytes are a bundled archive's.
bool container_recognize(const struct input *input)
{
	if (input->is_folder)
		return faccessat(input->fd, MEMBER_HEADER, F_OK, 0) == 0;
	for (uint64_t at = 0; at < input->head_size; at += TAR_BLOCK) {
		const char *block = input->head + at;
		struct tar_header header;
		bool is_header =
			at + TAR_BLOCK <= input->head_size && tar_header_decode(block, &header);
		if (member_is_name(is_header ? header.name : block))
			return true;
		if (is_header)
			at += tar_padded(header.size);
	}
	return false;
}

static bool fail_no_archive(GError **error)
{
	return fail(error, ERROR_NOT_FOUND,
		    "it is not an opar archive; `opar record` and `opar import` make them");
}

/** Whether the archive at fault is only noted, so that the others in its input are still read. */
static bool pass_over(struct loading *loading, const char *name, GError *fault, GError **error)
{
	if (fault->code != ERROR_INVALID && fault->code != ERROR_NOT_FOUND)
		return fail(error, fault->code, "%s", fault->message);
	loading_note_loss(loading, name, "%s", fault->message);
	loading->is_damaged = loading->summary.has_unread = true;
	return true;
}

/** Where a compressed archive follows the members of @list, or else the list's end. */
static uint64_t find_appended(const struct input *input, struct member_list *list)
{
	if (!list->rest_size)
		return list->end;
	uint64_t start = input_find_archive(input, list->last_data + 1, list->end);
	list->rest_size -= MIN(list->rest_size, list->end - start);
	return start;
}

static bool load_list(struct loading *loading, const struct input *input,
		      struct member_source *source, const char *name, struct member_list *list,
		      unsigned depth, GError **error)
{
	uint64_t appended = depth < MAX_NESTING ? find_appended(input, list) : list->end;
	if (!loading_add(loading, name, source, list, error))
		return false;
	if (appended == list->end)
		return true;
	g_autoptr(Input) part = input_open_part(input, appended, list->end, error);
	return part && load_input(loading, part, depth + 1, error);
}

static gboolean is_no_file(void *name, void *place, void *unused)
{
	return !g_str_has_prefix(name, "files/");
}

/** A store that was packed from within its folder has files under the names of an archive's. */
static bool may_be_store(const struct member_list *list)
{
	return list->has_others && !list->nr_gaps &&
	       !g_hash_table_find(list->places, is_no_file, NULL);
}

static bool load_joined(struct loading *loading, const struct input *input, unsigned depth,
			GError **error)
{
	g_autoptr(MemberSource) source = member_source_new(input, error);
	g_autoptr(GPtrArray) lists = source ? member_scan(input, source, error) : NULL;
	if (!lists)
		return false;
	struct member_list *first = lists->pdata[0];
	if (lists->len == 1 && !g_hash_table_size(first->places) && !container_recognize(input))
		return fail_no_archive(error);
	if (lists->len == 1 && !depth && !input->is_folder && may_be_store(first))
		return load_bundle(loading, input, depth, error);
	if (lists->len == 1)
		return load_list(loading, input, source, input->name, first, depth, error);
	for (unsigned i = 0; i < lists->len; i++) {
		g_autofree char *name =
			g_strdup_printf("%s (archive %u of %u)", input->name, i + 1, lists->len);
		g_autoptr(GError) fault = NULL;
		if (!load_list(loading, input, source, name, lists->pdata[i], depth, &fault) &&
		    !pass_over(loading, name, fault, error))
			return false;
	}
	return true;
}

static bool load_bundled(struct loading *loading, struct bundled *archive, unsigned depth,
			 GError **error)
{
	if (!archive->input)
		return fail(error, archive->error->code, "%s", archive->error->message);
	if (!archive->members)
		return load_input(loading, archive->input, depth + 1, error);
	g_autoptr(MemberSource) source = member_source_new(archive->input, error);
	return source &&
	       loading_add(loading, archive->input->name, source, archive->members, error);
}

// The sender may not have meant them all, so the reader is told which are added up.
static void note_several(struct loading *loading, const char *name, const GPtrArray *archives)
{
	bool is_store = true;
	for (unsigned i = 0; i < archives->len; i++)
		is_store &= ((struct bundled *)archives->pdata[i])->is_piece;
	if (is_store || archives->len == 1)
		return;
	g_autoptr(GString) paths = g_string_new(NULL);
	for (unsigned i = 0; i < MIN(archives->len, MAX_NAMES_IN_NOTE); i++)
		g_string_append_printf(paths, "%s%s", i ? ", " : "",
				       ((struct bundled *)archives->pdata[i])->path);
	feedback_note(loading->feedback, "%s holds %u archives, which are read together: %s%s",
		      name, archives->len, paths->str,
		      archives->len > MAX_NAMES_IN_NOTE ? " and others" : "");
}

static bool load_bundle(struct loading *loading, const struct input *input, unsigned depth,
			GError **error)
{
	g_auto(Bundle) bundle = { 0 };
	if (!bundle_read(&bundle, input, error))
		return false;
	const GPtrArray *archives = bundle.archives;
	if (!archives->len)
		return bundle.fault ? fail(error, ERROR_INVALID, "it cannot be unpacked: %s",
					   bundle.fault)
				    : fail_no_archive(error);
	loading->summary.has_unread = true;
	if (bundle.fault)
		loading_note_loss(loading, input->name, "not all of it can be unpacked: %s",
				  bundle.fault);
	note_several(loading, input->name, archives);
	g_autoptr(MemberSource) source =
		bundle.spool ? member_source_new(bundle.spool, error) : NULL;
	if (bundle.spool && !source)
		return false;
	g_autoptr(GHashTable) met = string_set_new();
	struct bundled_files files = { source, bundle.files, met };
	for (unsigned i = 0; i < archives->len; i++) {
		struct bundled *archive = archives->pdata[i];
		g_autofree char *name = g_build_filename(input->name, archive->path, NULL);
		g_autoptr(GError) fault = NULL;
		loading->bundled_files = archive->is_piece ? &files : NULL;
		bool is_loaded = load_bundled(loading, archive, depth, &fault);
		loading->bundled_files = NULL;
		loading->summary.nr_pieces += is_loaded && archive->is_piece;
		if (!is_loaded && !pass_over(loading, name, fault, error))
			return false;
	}
	return true;
}

static bool load_input(struct loading *loading, const struct input *input, unsigned depth,
		       GError **error)
{
	if (container_recognize(input))
		return load_joined(loading, input, depth, error);
	if (input->is_folder)
		return fail_no_archive(error);
	// Anything else may be an archive whose whole head is damaged.
	return bundle_recognize(input) && !depth ? load_bundle(loading, input, depth, error)
						 : load_joined(loading, input, depth, error);
}

static bool load(struct loading *loading, const struct input *input,
		 struct container_summary *summary, GError **error)
{
	loading_begin(loading);
	bool is_loaded = load_input(loading, input, 0, error);
	if (!is_loaded)
		g_prefix_error(error, "cannot read %s: ", input->name);
	if (summary)
		*summary = loading->summary;
	return loading_end(loading, input->name, is_loaded, error);
}

bool container_load(struct profile *profile, const struct input *input,
		    struct container_summary *summary, struct feedback *feedback, GError **error)
{
	return load(&(struct loading){ profile, feedback }, input, summary, error);
}

bool container_verify(const struct input *input, struct container_summary *summary,
		      struct feedback *feedback, GError **error)
{
	g_autoptr(Profile) profile = profile_new();
	bool is_read = load(&(struct loading){ profile, feedback, .checks_files = true }, input,
			    summary, error);
	summary->nr_samples = profile->samples.len;
	summary->nr_files = profile_len(profile, TABLE_BLOB) - 1;
	return is_read;
}
