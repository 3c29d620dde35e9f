#include "analyze/views/inventory.h"

#include <string.h>

#include "analyze/tally/tally.h"
#include "base/sorted.h"

const char *const holding_names[] = { "stored", "names", "omitted", "missing" };

static const char *const kind_names[] = {
	[OBJECT_FILE] = "file",		  [OBJECT_VDSO] = "vdso", [OBJECT_KERNEL] = "kernel",
	[OBJECT_MODULE] = "module",	  [OBJECT_JIT] = "jit",	  [OBJECT_BPF] = "bpf",
	[OBJECT_ANONYMOUS] = "anonymous",
};

static const char *const proofs[VERDICT_OMITTED + 1] = {
	[VERDICT_BUILD_ID] = "verified by build ID",
	[VERDICT_INODE] = "verified by inode and times",
	[VERDICT_MEMORY] = "copied from memory",
	[VERDICT_MTIME] = "verified by modification time only",
	[VERDICT_USER] = "named by the user, and not verified",
};

static void judge(const struct analysis *analysis, struct inventory_item *item, bool has_names)
{
	const struct object_facts *facts = object_facts_at(analysis->objects, item->object);
	const struct verdict *verdict = &facts->verdict;
	item->reason = analysis_text(analysis, verdict->reason);
	if (object_facts_link(facts, ROLE_BINARY)) {
		item->holding = HOLDING_STORED;
		item->reason = proofs[verdict->kind] ?: "";
	} else if (has_names) {
		item->holding = HOLDING_NAMES;
	} else if (verdict->kind == VERDICT_OMITTED) {
		item->holding = HOLDING_OMITTED;
	} else {
		item->holding = HOLDING_MISSING;
		if (!*item->reason &&
		    profile_object(analysis->profile, item->object)->kind == OBJECT_ANONYMOUS)
			item->reason =
				"this is executable memory that no file or JIT map describes";
		else if (!*item->reason && !analysis->quality.complete)
			item->reason = "the archive ends before its copy";
	}
}

static int compare_items(const void *left, const void *right)
{
	const struct inventory_item *a = left, *b = right;
	return COMPARE(b->samples, a->samples) ?: strcmp(a->path, b->path);
}

GArray *inventory_build(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	uint32_t count = analysis->objects->len;
	GArray *list =
		g_array_set_size(g_array_new(false, true, sizeof(struct inventory_item)), count);
	struct inventory_item *items = (struct inventory_item *)list->data;
	g_autofree bool *has_names = g_new0(bool, count);
	for (uint32_t i = 0; i < analysis->nr_sites; i++) {
		uint32_t object = profile_frame(profile, analysis->sites[i].frame)->object;
		has_names[object] |= analysis_site_routine(analysis, i)->named;
		items[object].has_lines |= analysis->sites[i].line != 0;
	}
	g_autoptr(Tally) tally = tally_build(analysis, TALLY_LEAF_ONLY);
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		uint32_t frame = profile_stack(profile, tally->keys[row].stack)->frame;
		int64_t *samples = &items[profile_frame(profile, frame)->object].samples;
		for (uint32_t event = 0; event < analysis->nr_events; event++)
			*samples = (uint64_t)*samples + tally_costs(tally, row)[event].samples;
	}
	for (uint32_t id = 1; id < count; id++) {
		const struct object *object = profile_object(profile, id);
		items[id].object = id;
		items[id].path = analysis_text(analysis, object->path);
		items[id].build_id = analysis_text(analysis, object->build_id);
		items[id].kind = kind_names[object->kind];
		items[id].links = object_facts_at(analysis->objects, id)->links;
		judge(analysis, &items[id], has_names[id]);
	}
	g_array_sort(g_array_remove_index(list, 0), compare_items);
	return list;
}

GPtrArray *inventory_texts(const struct analysis *analysis, enum table_id table, size_t offset)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GPtrArray *texts = g_ptr_array_new();
	profile_for_each(analysis->profile, table, id) {
		const void *row = table_row(&analysis->profile->tables[table], id);
		uint32_t text = G_STRUCT_MEMBER(uint32_t, row, offset);
		uint32_t source = table == TABLE_SOURCE	  ? id
				  : table == TABLE_REMARK ? ((const struct remark *)row)->source
							  : ((const struct process *)row)->source;
		if (text && analysis->selected_sources[source] &&
		    g_hash_table_add(seen, GUINT_TO_POINTER(text)))
			g_ptr_array_add(texts, (void *)analysis_text(analysis, text));
	}
	return texts;
}
