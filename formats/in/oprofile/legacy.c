#include "formats/in/oprofile/legacy.h"

#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/row_map.h"
#include "base/text.h"

#define STATISTIC_SIZE 64

/** One sample file that is sound. */
struct entry {
	struct sample_path *path;
	struct sample_file header; // its nodes are gone
	struct sample context;	   // series, thread and CPU
};

static void skip_file(struct legacy *session, const char *below, const char *reason)
{
	g_autofree char *path = tree_join(session->folder, below);
	g_autofree char *name = tree_name(session->tree, path);
	legacy_remark(session, "%s is skipped: %s", name, reason);
	session->profile->incomplete = true;
}

/** Returns the bytes that @file points into, or NULL after a warning. */
static GBytes *open_file(struct legacy *session, const struct sample_path *path,
			 struct sample_file *file)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *whole = tree_join(session->folder, path->path);
	g_autoptr(GBytes) bytes = tree_read(session->tree, whole, LIMIT_SAMPLE_FILE_SIZE, &error);
	if (bytes && sample_file_parse(file, bytes, &error))
		return g_steal_pointer(&bytes);
	skip_file(session, path->path, error->message);
	return NULL;
}

static void add_entry(struct legacy *session, const char *below, GArray *entries)
{
	const char *base = text_base_name(below);
	if (g_str_has_suffix(base, ".jo") || *base == '.')
		return;
	g_autoptr(SamplePath) path = sample_path_parse(below);
	if (!path) {
		g_autofree char *name = tree_name(session->tree, session->folder);
		feedback_note(session->feedback,
			      "%s/%s is skipped: its name is not that of a sample file", name,
			      below);
		return;
	}
	struct entry entry = { 0 };
	g_autoptr(GBytes) bytes = open_file(session, path, &entry.header);
	entry.path = bytes ? g_steal_pointer(&path) : NULL;
	if (entry.path)
		g_array_append_val(entries, entry);
}

static void entry_clear(void *entry)
{
	sample_path_free(((struct entry *)entry)->path);
}

static bool list_entries(struct legacy *session, GArray *entries, GError **error)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(folders, g_strdup("{root}"));
	g_ptr_array_add(folders, g_strdup("{kern}"));
	for (unsigned i = 0, count = 0; i < folders->len; i++) {
		g_autofree char *whole = tree_join(session->folder, folders->pdata[i]);
		g_autoptr(GPtrArray) names = tree_list(session->tree, whole);
		if ((count += names->len) > LIMIT_SESSION_FILES)
			return fail(error, ERROR_LIMIT, "the session has more than %d files",
				    LIMIT_SESSION_FILES);
		for (unsigned j = 0; j < names->len; j++) {
			g_autofree char *below = tree_join(folders->pdata[i], names->pdata[j]);
			if (g_str_has_suffix(names->pdata[j], "/"))
				g_ptr_array_add(folders, g_steal_pointer(&below));
			else
				add_entry(session, below, entries);
		}
	}
	return entries->len || fail(error, ERROR_INVALID, "none of its sample files can be read");
}

/** Returns whether the session has arcs. */
static bool add_source(struct legacy *session, const GArray *entries)
{
	struct profile *profile = session->profile;
	bool by_thread = false, by_cpu = false, has_arcs = false;
	for (unsigned i = 0; i < entries->len; i++) {
		const struct sample_path *path = g_array_index(entries, struct entry, i).path;
		by_thread |= path->tgid >= 0 || path->tid >= 0;
		by_cpu |= path->cpu >= 0;
		has_arcs |= path->callee.form != IMAGE_NONE;
	}

	const struct sample_file *header = &g_array_index(entries, struct entry, 0).header;
	g_autofree char *title = NULL;
	g_autofree char *type = cpu_type_name(header->cpu_type, &title);
	g_autofree char *place = tree_name(session->tree, session->folder);
	char mhz[G_ASCII_DTOSTR_BUF_SIZE];
	const char *const facts[][2] = {
		{ "cpu_type", type },
		{ "cpu_mhz",
		  header->mhz ? g_ascii_formatd(mhz, sizeof(mhz), "%g", header->mhz) : NULL },
		{ "separate_thread", by_thread ? "1" : NULL },
		{ "separate_cpu", by_cpu ? "1" : NULL },
		{ "callgraph", has_arcs ? "1" : NULL },
		{ "file", session->options->import.keep_apart ? place : NULL },
	};
	struct source source = {
		.cpu_model = profile_add_string(profile, title),
		.cpu_mhz = header->mhz,
		.tool = profile_add_string(profile, "OProfile"),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
		if (facts[i][1])
			source.attributes = profile_push_label(profile, source.attributes,
							       facts[i][0], facts[i][1]);
	session->source = profile_add_source(profile, &source);
	return has_arcs;
}

static struct sample add_context(struct legacy *session, const struct sample_path *path,
				 bool has_arcs)
{
	struct profile *profile = session->profile;
	g_autofree char *mask = g_strdup_printf("%u", path->mask);
	struct series series = {
		.period = path->count,
		.source = session->source,
		.name = profile_add_string(profile, path->event),
		.attributes = profile_push_label(profile, 0, "unit_mask", mask),
		.shape = has_arcs ? SHAPE_ARCS : SHAPE_FLAT,
		.nr_values = 1,
		.values = { { .unit = profile_add_string(profile, "count") } },
	};
	struct process process = {
		.source = session->source,
		.pid = path->tgid,
		.name = profile_add_string(profile, text_base_name(path->app.name)),
		.executable = images_application(session, path),
	};
	struct thread thread = { .process = profile_add_process(profile, &process),
				 .tid = path->tid };
	return (struct sample){
		.series = profile_add_series(profile, &series),
		.thread = profile_add_thread(profile, &thread),
		.has = path->cpu >= 0 ? SAMPLE_HAS_CPU : 0,
		.cpu = MAX(path->cpu, 0),
	};
}

static int64_t weight_of(const struct entry *entry, int64_t samples)
{
	return (uint64_t)samples * MAX(entry->path->count, 1);
}

static void add_sample(struct legacy *session, const struct entry *entry, uint32_t stack,
		       int64_t count)
{
	struct sample sample = entry->context;
	int64_t weight = weight_of(entry, count);
	sample.stack = stack;
	sample.count = count;
	sample.values = &weight;
	profile_add_sample(session->profile, &sample);
}

static void places_free(void *places)
{
	row_map_clear(places);
	g_free(places);
}

/** The stacks of the offsets that were sampled in @object. */
static struct row_map *places_of(struct legacy *session, uint32_t object)
{
	struct row_map *places = g_hash_table_lookup(session->places, GUINT_TO_POINTER(object));
	if (!places) {
		places = g_new(struct row_map, 1);
		row_map_init(places, sizeof(uint64_t), sizeof(uint32_t));
		g_hash_table_insert(session->places, GUINT_TO_POINTER(object), places);
	}
	return places;
}

/**
 * The files of one image's threads and CPUs come in a row and share most keys. Those fit the
 * processor's cache, as the profile's own tables do not.
 */
static uint32_t stack_of(struct legacy *session, const struct image *image, struct row_map *places,
			 uint64_t offset)
{
	uint32_t *stack = row_map_get(places, &offset);
	return *stack = *stack ?: image_add_leaf(session, image, offset - image->key_base);
}

static const struct image *image_of(struct legacy *session, const struct entry *entry)
{
	return images_find(session, entry->path, &entry->path->image, &entry->header);
}

static void add_samples(struct legacy *session, const struct entry *entry, struct sample_file *file)
{
	const struct image *image = image_of(session, entry);
	struct row_map *places = places_of(session, image->object);
	bool by_address = image_keeps_addresses(session, image);
	uint64_t key, rest = 0;
	for (uint32_t count; sample_file_next(file, &key, &count);) {
		if (!by_address)
			rest += count;
		else if (count)
			add_sample(session, entry,
				   stack_of(session, image, places, key + image->key_base), count);
	}
	if (rest)
		add_sample(session, entry, stack_of(session, image, places, 0), rest);
}

static void add_call_sites(struct legacy *session, const struct entry *entry,
			   struct sample_file *file)
{
	const struct image *caller = image_of(session, entry);
	uint64_t key;
	for (uint32_t count; sample_file_next(file, &key, &count);)
		image_frame(session, caller, key >> 32, FRAME_RETURN);
}

static void add_arcs(struct legacy *session, const struct entry *entry, struct sample_file *file)
{
	const struct image *caller = image_of(session, entry);
	const struct image *callee = images_find_callee(session, entry->path, caller);
	uint64_t key;
	for (uint32_t count; sample_file_next(file, &key, &count);) {
		// The place in the callee is a sampled address, or else the next call's return
		// address, which may lie just past the function's end.
		uint32_t place = key;
		bool returns = image_has_frame(session, callee, place, FRAME_RETURN) &&
			       !image_has_frame(session, callee, place, FRAME_EXACT);
		struct arc arc = {
			.count = count,
			.value = weight_of(entry, count),
			.series = entry->context.series,
			.caller = image_frame(session, caller, key >> 32, FRAME_RETURN),
			.callee = image_frame(session, callee, place,
					      returns ? FRAME_RETURN : FRAME_EXACT),
			.thread = entry->context.thread,
			.cpu = entry->path->cpu,
			.has = ARC_HAS_COST,
		};
		profile_add_arc(session->profile, &arc);
	}
}

typedef void (*file_fn)(struct legacy *session, const struct entry *entry,
			struct sample_file *file);

/** Files are read again for each pass, so that only one is ever in memory. */
static bool each_file(struct legacy *session, const GArray *entries, bool of_arcs, file_fn take,
		      GError **error)
{
	for (unsigned i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		if (of_arcs != (entry->path->callee.form != IMAGE_NONE))
			continue;
		struct sample_file file;
		g_autoptr(GBytes) bytes = open_file(session, entry->path, &file);
		if (!bytes)
			continue;
		uint64_t rows = MAX(profile_len(session->profile, TABLE_FRAME),
				    profile_len(session->profile, TABLE_ARC));
		if (rows + sample_file_nr_entries(&file) > LIMIT_ROWS)
			return fail(error, ERROR_LIMIT,
				    "the session has more than %d addresses or arcs", LIMIT_ROWS);
		take(session, entry, &file);
	}
	return true;
}

static void add_losses(struct legacy *session)
{
	g_autofree char *folder = tree_join(session->folder, "stats");
	g_autoptr(GPtrArray) names = tree_list(session->tree, folder);
	for (unsigned i = 0; i < names->len; i++) {
		if (!g_str_has_prefix(names->pdata[i], "lost_"))
			continue;
		g_autofree char *path = tree_join(folder, names->pdata[i]);
		g_autoptr(GBytes) bytes = tree_read(session->tree, path, STATISTIC_SIZE, NULL);
		if (!bytes || !g_bytes_get_size(bytes))
			continue;
		g_autofree char *text =
			g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
		struct gap gap = { .amount = g_ascii_strtoll(text, NULL, 10),
				   .source = session->source,
				   .cause = GAP_LOST };
		if (gap.amount > 0)
			profile_add_gap(session->profile, &gap);
	}
}

static void list_file(struct legacy *session, const struct entry *entry)
{
	const struct image *image = image_of(session, entry);
	g_autofree char *path = tree_join(session->folder, entry->path->path);
	struct session_file file = { tree_name(session->tree, path), entry->context,
				     image->object };
	g_array_append_val(session->options->files, file);
}

static bool read_entries(struct legacy *session, GArray *entries, GError **error)
{
	bool has_arcs = add_source(session, entries);
	// Headers give the times that identify images, which applications and callees then share.
	struct entry *all = (struct entry *)entries->data;
	for (unsigned i = entries->len; i-- > 0;)
		if (all[i].path->image.form == IMAGE_FILE && all[i].header.mtime)
			g_hash_table_insert(session->mtimes, all[i].path->image.name,
					    &all[i].header.mtime);
	for (unsigned i = 0; i < entries->len; i++)
		image_of(session, &all[i]);
	for (unsigned i = 0; i < entries->len; i++) {
		all[i].context = add_context(session, all[i].path, has_arcs);
		if (session->options->files)
			list_file(session, &all[i]);
	}
	add_losses(session);
	return each_file(session, entries, false, add_samples, error) &&
	       (session->options->depth == DEPTH_IMAGES ||
		(each_file(session, entries, true, add_call_sites, error) &&
		 each_file(session, entries, true, add_arcs, error)));
}

bool legacy_read(struct legacy *session, GError **error)
{
	g_autoptr(GHashTable) images = images_new();
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, places_free);
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
	g_autoptr(GHashTable) mtimes = g_hash_table_new(hash_string, g_str_equal);
	session->images = images;
	session->mtimes = mtimes;
	session->remarks = remarks;
	session->places = places;
	session->first_object = profile_len(session->profile, TABLE_OBJECT);
	g_array_set_clear_func(entries, entry_clear);
	if (!list_entries(session, entries, error) || !read_entries(session, entries, error))
		return false;
	for (unsigned i = 0; i < remarks->len; i++)
		profile_remark_on(session->profile, session->source, remarks->pdata[i]);
	return true;
}
