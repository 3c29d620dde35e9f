#include "capture/convert/heap_sites.h"

#include "archive/model/profile_copy.h"
#include "base/hash.h"

struct removal {
	struct heap_sites *sites;
	GHashTable *old_files;
	bool has_new_source;
};

static unsigned hash_ids(const void *site)
{
	return hash_memory(site, offsetof(struct heap_site, live));
}

static gboolean ids_equal(const void *a, const void *b)
{
	return !memcmp(a, b, offsetof(struct heap_site, live));
}

static GHashTable *files_new(void)
{
	return g_hash_table_new_full(hash_direct, NULL, NULL, (GDestroyNotify)code_file_unref);
}

void heap_sites_init(struct heap_sites *sites, const struct output *output)
{
	*sites = (struct heap_sites){ output, g_ptr_array_new_with_free_func(g_free),
				      .by_ids = g_hash_table_new(hash_ids, ids_equal),
				      .files = files_new() };
}

void heap_sites_clear(struct heap_sites *sites)
{
	g_hash_table_unref(sites->by_ids);
	g_hash_table_unref(sites->files);
	g_ptr_array_unref(sites->all);
}

/** An object's file is stored for each profile that asks for it, so it must stay pinned. */
static void hold_file(struct heap_sites *sites, struct code_file *file)
{
	void *object = GUINT_TO_POINTER(file ? output_recall(sites->output, file->object) : 0);
	if (object && !g_hash_table_contains(sites->files, object))
		g_hash_table_insert(sites->files, object, code_file_ref(file));
}

struct heap_site *heap_sites_get(struct heap_sites *sites, uint32_t stack, uint32_t thread,
				 const struct live_process *process, const struct trace *trace)
{
	struct heap_site wanted = { stack, thread };
	struct heap_site *site = g_hash_table_lookup(sites->by_ids, &wanted);
	if (site)
		return site;
	site = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_add(sites->by_ids, site);
	g_ptr_array_add(sites->all, site);
	hold_file(sites, process->executable);
	for (uint32_t i = 0; i < trace->len; i++) {
		const struct trace_entry *entry = &trace->entries[i];
		const struct range *range =
			range_map_find(process->space, entry->address - entry->is_return);
		if (range && entry->realm == REALM_USER)
			hold_file(sites, range->item);
	}
	return site;
}

static bool adapt_row(struct profile *from, enum table_id table, uint32_t id, void *row, void *user)
{
	const struct removal *removal = user;
	const struct output *output = removal->sites->output;
	struct code_file *file = table == TABLE_OBJECT ? g_hash_table_lookup(removal->old_files,
									     GUINT_TO_POINTER(id))
						       : NULL;
	if (file) {
		code_file_object(file, output);
		hold_file(removal->sites, file);
	} else if (table == TABLE_SOURCE) {
		// The sources of a rotation differ in nothing else.
		((struct source *)row)->start_time =
			profile_source(output->profile, output->source)->start_time;
	} else if (table == TABLE_THREAD && removal->has_new_source) {
		((struct thread *)row)->named_since = 0;
	}
	return true;
}

void heap_sites_move(struct heap_sites *sites)
{
	const struct output *output = sites->output;
	struct profile *old = sites->profile;
	uint32_t old_source = sites->source;
	sites->profile = output->profile;
	sites->source = output->source;
	if (!sites->all->len)
		return;
	g_autoptr(GHashTable) old_files = sites->files;
	g_autoptr(GPtrArray) old_sites = sites->all;
	sites->files = files_new();
	sites->all = g_ptr_array_new_with_free_func(g_free);
	g_hash_table_remove_all(sites->by_ids);
	struct removal removal = {
		sites, old_files,
		profile_source(old, old_source)->start_time !=
			profile_source(output->profile, output->source)->start_time
	};
	struct row_copier *copier = row_copier_new(output->profile, old, adapt_row, &removal);
	for (unsigned i = 0; i < old_sites->len; i++) {
		struct heap_site *site = old_sites->pdata[i];
		if (!site->live.samples)
			continue;
		site->stack = row_copier_copy(copier, TABLE_STACK, site->stack);
		site->thread = row_copier_copy(copier, TABLE_THREAD, site->thread);
		g_hash_table_add(sites->by_ids, site);
		g_ptr_array_add(sites->all, g_steal_pointer(&old_sites->pdata[i]));
	}
	row_copier_free(copier);
}
