// Turns frames into what users see: a site for each function at an address, and their routines.
#include <inttypes.h>
#include <string.h>

#include "analyze/analysis_private.h"
#include "analyze/names/namesakes.h"
#include "archive/model/language.h"
#include "archive/symbols/symbolize.h"
#include "base/text.h"

#define BUILD_DIGITS 8

struct routine_key {
	uint32_t object_path, name, file, named;
	uint32_t line; // in JavaScript, where a file may have many functions of one name
};

struct site_maker {
	struct analysis *analysis;
	struct table routine_keys; // a routine's index is one less than its key's id
	GArray *routines, *sites;
	uint32_t *stripped_routines; // by symbol: one more than the index, or 0
};

static uint32_t find_routine(struct site_maker *maker, uint32_t object,
			     const struct function *function, bool named)
{
	const struct analysis *analysis = maker->analysis;
	struct routine_key key = { profile_object(analysis->profile, object)->path,
				   function->name ?: function->linkage_name, function->file,
				   named };
	if (language_of_object(analysis->profile, object) == LANGUAGE_JAVASCRIPT)
		key.line = function->line;
	uint32_t index = table_intern(&maker->routine_keys, &key) - 1;
	if (index == maker->routines->len) {
		struct routine routine = {
			.name = analysis_text(analysis, key.name),
			.full_name = analysis_text(analysis, key.name),
			.linkage_name = analysis_text(analysis, function->linkage_name),
			.object_path = analysis_text(analysis, key.object_path),
			.file = analysis_text(analysis, function->file),
			.line = function->line,
			.object = object,
			.named = named,
		};
		g_array_append_val(maker->routines, routine);
	}
	return index;
}

static char *name_unnamed_code(const struct profile *profile, const struct frame *frame)
{
	const char *path = profile_string(profile, profile_object(profile, frame->object)->path);
	if (frame->kind == FRAME_TRUNCATED)
		return g_strdup("[truncated]");
	if (frame->kind == FRAME_UNWIND_FAILED)
		return g_strdup("[unwind failed]");
	if (*path == '[' && g_str_has_suffix(path, "]"))
		return g_strconcat("[unnamed in ", path + 1, NULL);
	return *path ? g_strconcat("[unnamed in ", text_base_name(path), "]", NULL)
		     : g_strdup("[unknown]");
}

/** A few digits that tell an object's builds apart, or 0 if nothing does. */
static uint32_t add_build(struct profile *profile, uint32_t id)
{
	const struct object *object = profile_object(profile, id);
	g_autofree char *digest = g_compute_checksum_for_string(
		G_CHECKSUM_SHA256, profile_string(profile, object->instance), -1);
	const char *digits = object->instance ? digest : profile_string(profile, object->build_id);
	return profile_add_string_len(profile, digits, BUILD_DIGITS);
}

static uint32_t find_stripped_routine(struct site_maker *maker, const char *whole, uint32_t bounds)
{
	const struct analysis *analysis = maker->analysis;
	struct profile *profile = analysis->internal->overlay;
	const struct symbol *range = profile_symbol(profile, bounds);
	uint64_t address = range->offset;
	object_facts_address(object_facts_at(analysis->objects, range->object), address, &address);
	uint32_t build = add_build(profile, range->object);
	g_autofree char *name =
		g_strdup_printf("%.*s%s%s+0x%" PRIx64 "]", (int)strlen(whole) - 1, whole,
				build ? "@" : "", profile_string(profile, build), address);
	struct function function = { profile_add_string(profile, name) };
	uint32_t index = find_routine(maker, range->object, &function, false);
	struct routine *routine = &g_array_index(maker->routines, struct routine, index);
	routine->whole = analysis_text(analysis, profile_add_string(profile, whole));
	routine->build = analysis_text(analysis, build);
	return index;
}

static uint32_t find_unnamed_routine(struct site_maker *maker, uint32_t frame_id)
{
	struct profile *profile = maker->analysis->internal->overlay;
	const struct frame *frame = profile_frame(profile, frame_id);
	uint32_t bounds = maker->analysis->names[frame_id].bounds;
	if (maker->stripped_routines[bounds])
		return maker->stripped_routines[bounds] - 1;
	g_autofree char *name = name_unnamed_code(profile, frame);
	if (bounds) {
		maker->stripped_routines[bounds] = find_stripped_routine(maker, name, bounds) + 1;
		return maker->stripped_routines[bounds] - 1;
	}
	struct function function = { profile_add_string(profile, name) };
	return find_routine(maker, frame->object, &function, false);
}

static void add_site(struct site_maker *maker, uint32_t frame_id, const struct location *location)
{
	const struct profile *profile = maker->analysis->profile;
	const struct frame *frame = profile_frame(profile, frame_id);
	const struct function *function = profile_function(profile, location->function);
	struct site site = {
		.routine = function->name || function->linkage_name
				   ? find_routine(maker, frame->object, function, true)
				   : find_unnamed_routine(maker, frame_id),
		.frame = frame_id,
		.file = location->file,
		.line = location->line,
		.inlined = location->inlined_into != 0,
	};
	g_array_append_val(maker->sites, site);
}

static void add_frame_sites(struct site_maker *maker, uint32_t frame)
{
	const struct analysis *analysis = maker->analysis;
	const struct location *chain[LIMIT_INLINE_DEPTH];
	unsigned depth = 0;
	// Location 0 is all zero, and so gives an unnamed frame its one site.
	uint32_t id = analysis->names[frame].location;
	do {
		depth -= depth == LIMIT_INLINE_DEPTH;
		chain[depth] = profile_location(analysis->profile, id);
		id = chain[depth++]->inlined_into;
	} while (id);
	do
		add_site(maker, frame, chain[--depth]);
	while (depth && !analysis->options->no_inlines);
}

static void label_routines(struct site_maker *maker)
{
	struct routine *routines = (struct routine *)maker->routines->data;
	const struct routine_key *keys = table_row(&maker->routine_keys, 1);
	g_autofree uint32_t *uses = g_new0(uint32_t, maker->analysis->profile->strings->len);
	for (uint32_t i = 0; i < maker->routines->len; i++)
		uses[keys[i].name]++;
	g_autoptr(GArray) shared = g_array_new(false, false, sizeof(struct namesake));
	for (uint32_t i = 0; i < maker->routines->len; i++) {
		routines[i].label = routines[i].name;
		routines[i].first_alike = i;
		if (uses[keys[i].name] > 1)
			g_array_append_vals(shared, &(struct namesake){ &routines[i], 0, i }, 1);
	}

	GStringChunk *texts = maker->analysis->internal->text_bytes;
	namesakes_settle(shared, NAMESAKES_IN_ONE_OBJECT, texts);
	const struct namesake *all = (struct namesake *)shared->data;
	for (guint i = 0, first = 0; i < shared->len; i++) {
		first = all[i].function == all[first].function ? first : i;
		routines[all[i].index].label = namesake_label(&all[i], texts);
		routines[all[i].index].first_alike = all[first].index;
	}
}

static void label_by_line(struct site_maker *maker)
{
	struct routine *routines = (struct routine *)maker->routines->data;
	const struct routine_key *keys = table_row(&maker->routine_keys, 1);
	g_auto(Table) names;
	table_init(&names, sizeof(struct routine_key));
	g_autofree uint32_t *name_of = g_new0(uint32_t, maker->routines->len);
	g_autofree uint32_t *uses = g_new0(uint32_t, maker->routines->len + 1);
	for (uint32_t i = 0; i < maker->routines->len; i++)
		if (keys[i].line) {
			name_of[i] =
				table_intern(&names, &(struct routine_key){ .name = keys[i].name,
									    .file = keys[i].file });
			uses[name_of[i]]++;
		}
	for (uint32_t i = 0; i < maker->routines->len; i++) {
		struct routine *routine = &routines[i];
		if (!name_of[i] ||
		    (uses[name_of[i]] == 1 && !g_str_equal(routine->name, ANONYMOUS_FUNCTION)))
			continue;
		// A label that has a place already may need its folders.
		const char *file = text_base_name(routine->file);
		g_autofree char *label =
			routine->label == routine->name
				? g_strdup_printf("%s (%s:%u)", routine->name,
						  *file ? file : "eval", routine->line)
				: g_strdup_printf("%.*s:%u)", (int)strlen(routine->label) - 1,
						  routine->label, routine->line);
		routine->label =
			g_string_chunk_insert(maker->analysis->internal->text_bytes, label);
		routine->first_alike = i;
	}
}

static void mark_unverified(struct site_maker *maker)
{
	const struct profile *profile = maker->analysis->profile;
	bool *unverified = maker->analysis->is_unverified =
		g_new0(bool, profile_len(profile, TABLE_OBJECT));
	// A binary that the user named has no reason in its verdict. One that is only assumed has.
	profile_for_each(profile, TABLE_VERDICT, id) {
		const struct verdict *verdict = profile_verdict(profile, id);
		unverified[verdict->object] |= verdict->kind == VERDICT_USER && verdict->reason;
	}
	for (uint32_t i = 0; i < maker->routines->len; i++) {
		struct routine *routine = &g_array_index(maker->routines, struct routine, i);
		if (!routine->named || !unverified[routine->object])
			continue;
		g_autofree char *label = g_strconcat(routine->label, UNVERIFIED_MARK, NULL);
		routine->label =
			g_string_chunk_insert(maker->analysis->internal->text_bytes, label);
	}
}

void analysis_make_sites(struct analysis *analysis)
{
	analysis->names = name_all_stacks(analysis->internal->overlay,
					  &analysis->options->symbolize, analysis->feedback);
	analysis->objects = object_facts_gather(analysis->profile);

	uint32_t nr_frames = profile_len(analysis->profile, TABLE_FRAME);
	g_autofree uint32_t *stripped_routines =
		g_new0(uint32_t, profile_len(analysis->profile, TABLE_SYMBOL));
	struct site_maker maker = {
		.analysis = analysis,
		.stripped_routines = stripped_routines,
		.routines = g_array_new(false, false, sizeof(struct routine)),
		.sites = g_array_sized_new(false, false, sizeof(struct site), nr_frames),
	};
	table_init(&maker.routine_keys, sizeof(struct routine_key));
	analysis->first_site = g_new(uint32_t, nr_frames + 1);
	for (uint32_t id = 0; id < nr_frames; id++) {
		analysis->first_site[id] = maker.sites->len;
		add_frame_sites(&maker, id);
	}
	label_routines(&maker);
	label_by_line(&maker);
	mark_unverified(&maker);
	analysis->nr_sites = analysis->first_site[nr_frames] = maker.sites->len;
	analysis->sites = (struct site *)g_array_free(maker.sites, false);
	analysis->nr_routines = maker.routines->len;
	analysis->routines = (struct routine *)g_array_free(maker.routines, false);
	table_clear(&maker.routine_keys);
}

void analysis_add_frame(struct analysis *analysis, uint32_t frame, struct frame_name name,
			const struct site *sites, uint32_t count)
{
	analysis->sites = g_renew(struct site, analysis->sites, analysis->nr_sites + count);
	for (uint32_t i = 0; i < count; i++) {
		analysis->sites[analysis->nr_sites] = sites[i];
		analysis->sites[analysis->nr_sites++].frame = frame;
	}
	analysis->first_site = g_renew(uint32_t, analysis->first_site, frame + 2);
	analysis->first_site[frame + 1] = analysis->nr_sites;
	analysis->names = g_renew(struct frame_name, analysis->names, frame + 1);
	analysis->names[frame] = name;
}

uint32_t analysis_leaf_site(const struct analysis *analysis, uint32_t stack)
{
	return analysis->first_site[profile_stack(analysis->profile, stack)->frame + 1] - 1;
}

void analysis_stack_sites(const struct analysis *analysis, uint32_t stack, GArray *sites)
{
	const uint32_t *first_site = analysis->first_site;
	uint32_t count = 0, at = stack;
	do {
		const struct stack *node = profile_stack(analysis->profile, at);
		count += first_site[node->frame + 1] - first_site[node->frame];
		at = node->parent;
	} while (at);

	g_array_set_size(sites, count);
	for (at = stack; count;) {
		const struct stack *node = profile_stack(analysis->profile, at);
		for (uint32_t site = first_site[node->frame + 1]; site > first_site[node->frame];)
			g_array_index(sites, uint32_t, --count) = --site;
		at = node->parent;
	}
}
