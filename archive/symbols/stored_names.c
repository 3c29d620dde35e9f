#include "archive/symbols/stored_names.h"

#include "archive/symbols/ambiguity.h"
#include "archive/symbols/demangle.h"
#include "archive/symbols/go_wrappers.h"
#include "archive/symbols/java_names.h"
#include "archive/symbols/kernel_homes.h"
#include "base/sorted.h"

struct question {
	uint64_t offset;
	uint32_t *symbol; // for the answer
	size_t skip_to;	  // once it is answered: a later question that may not be
};

/** The first unanswered question from @at on, or @count. */
static size_t next_open(struct question *questions, size_t count, size_t at)
{
	size_t open = at;
	while (open < count && *questions[open].symbol)
		open = questions[open].skip_to;
	while (at < open) {
		size_t next = questions[at].skip_to;
		questions[at].skip_to = open;
		at = next;
	}
	return open;
}

static void answer_with(GArray *asked, const struct symbol *symbol, uint32_t id)
{
	struct question *questions = (struct question *)asked->data;
	size_t count = asked->len;
	for (size_t at = sorted_find(questions, count, symbol->offset);
	     (at = next_open(questions, count, at)) < count &&
	     questions[at].offset - symbol->offset < MAX(symbol->size, 1);) {
		*questions[at].symbol = id;
		questions[at].skip_to = at + 1;
	}
}

/** Gives each frame that lacks a symbol the newest row that holds it. */
static void find_symbol_rows(const struct profile *profile, const uint32_t *frames,
			     size_t nr_frames, struct frame_name *names)
{
	uint32_t nr_objects = profile_len(profile, TABLE_OBJECT);
	g_autofree GArray **asked = g_new0(GArray *, nr_objects);
	profile_for_each(profile, TABLE_SYMBOL, id) {
		uint32_t object = profile_symbol(profile, id)->object;
		if (!asked[object])
			asked[object] = g_array_new(false, false, sizeof(struct question));
	}
	for (size_t i = 0; i < nr_frames; i++) {
		const struct frame *frame = profile_frame(profile, frames[i]);
		if (names[i].symbol || !frame_has_offset(frame) || !asked[frame->object])
			continue;
		struct question question = { frame_instruction(frame), &names[i].symbol };
		g_array_append_val(asked[frame->object], question);
	}
	for (uint32_t object = 0; object < nr_objects; object++)
		if (asked[object])
			g_array_sort(asked[object], sorted_compare);
	for (uint32_t id = profile_len(profile, TABLE_SYMBOL) - 1; id > 0; id--) {
		const struct symbol *symbol = profile_symbol(profile, id);
		if (symbol->name)
			answer_with(asked[symbol->object], symbol, id);
	}
	for (uint32_t object = 0; object < nr_objects; object++)
		g_clear_pointer(&asked[object], g_array_unref);
}

/** A location for a symbol, whose function is yet to be demangled if need be. */
static uint32_t locate_symbol(struct profile *profile, uint32_t id)
{
	const struct symbol *symbol = profile_symbol(profile, id);
	const char *name = profile_string(profile, symbol->name);
	bool is_compiled = profile_object(profile, symbol->object)->kind != OBJECT_JIT;
	uint32_t stem = is_compiled
				? profile_add_string_len(profile, name, symbol_stem_length(name))
				: symbol->name;
	struct function function = { 0 };
	*(symbol_is_mangled(name) ? &function.linkage_name : &function.name) = stem;
	return profile_add_location(profile,
				    &(struct location){ profile_add_function(profile, &function) });
}

struct renaming {
	struct profile *profile;
	uint32_t *locations;   // by id: 0 if unused, else what it becomes
	GHashTable *demangled; // string id to string id
	GArray *mangled;       // of those keys
};

static struct function function_at(const struct profile *profile, uint32_t location)
{
	struct function function =
		*profile_function(profile, profile_location(profile, location)->function);
	// JIT agents, and the formats that pass their names on, give Java's as if they were plain.
	if (java_is_method(profile_string(profile, function.name))) {
		function.linkage_name = function.name;
		function.name = 0;
	}
	return function;
}

static void mark_chain(struct renaming *renaming, uint32_t id)
{
	const struct profile *profile = renaming->profile;
	for (; id && !renaming->locations[id]; id = profile_location(profile, id)->inlined_into) {
		renaming->locations[id] = id;
		struct function function = function_at(profile, id);
		if (!function.name &&
		    symbol_is_mangled(profile_string(profile, function.linkage_name)) &&
		    g_hash_table_insert(renaming->demangled,
					GUINT_TO_POINTER(function.linkage_name), NULL))
			g_array_append_val(renaming->mangled, function.linkage_name);
	}
}

static uint32_t mangled_at(const struct renaming *renaming, size_t index)
{
	return g_array_index(renaming->mangled, uint32_t, index);
}

static char *spell(const char *symbol, void *user)
{
	return symbol_demangle(symbol);
}

static void demangle_all(struct renaming *renaming, struct feedback *feedback)
{
	g_autoptr(GPtrArray) symbols = g_ptr_array_new();
	for (size_t i = 0; i < renaming->mangled->len; i++)
		g_ptr_array_add(symbols,
				(char *)profile_string(renaming->profile, mangled_at(renaming, i)));
	g_auto(GStrv) names = symbols_demangle(symbols, spell, NULL, feedback);
	for (size_t i = 0; names && names[i]; i++) {
		uint32_t name = profile_add_string(renaming->profile, names[i]);
		g_hash_table_insert(renaming->demangled, GUINT_TO_POINTER(mangled_at(renaming, i)),
				    GUINT_TO_POINTER(name));
	}
}

static uint32_t name_for(const struct renaming *renaming, uint32_t linkage_name)
{
	const char *symbol =
		linkage_name ? profile_string(renaming->profile, linkage_name) : "[unknown]";
	void *demangled = g_hash_table_lookup(renaming->demangled, GUINT_TO_POINTER(linkage_name));
	return GPOINTER_TO_UINT(demangled)
		       ?: profile_add_string_len(renaming->profile, symbol,
						 symbol_stem_length(symbol));
}

/** Replaces each location by one whose functions all have names. */
static void name_functions(struct profile *profile, size_t nr_frames, struct feedback *feedback,
			   struct frame_name *names)
{
	uint32_t nr_locations = profile_len(profile, TABLE_LOCATION);
	g_autofree uint32_t *renamed = g_new0(uint32_t, nr_locations);
	g_autoptr(GHashTable) demangled = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) mangled = g_array_new(false, false, sizeof(uint32_t));
	struct renaming renaming = { profile, renamed, demangled, mangled };
	for (size_t i = 0; i < nr_frames; i++)
		mark_chain(&renaming, names[i].location);
	if (mangled->len)
		demangle_all(&renaming, feedback);

	// A call comes before what was inlined into it.
	for (uint32_t id = 1; id < nr_locations; id++) {
		if (!renamed[id])
			continue;
		struct location location = *profile_location(profile, id);
		struct function function = function_at(profile, id);
		if (function.name && location.inlined_into == renamed[location.inlined_into])
			continue;
		function.name = function.name ?: name_for(&renaming, function.linkage_name);
		location.function = profile_add_function(profile, &function);
		location.inlined_into = renamed[location.inlined_into];
		renamed[id] = profile_add_location(profile, &location);
	}
	for (size_t i = 0; i < nr_frames; i++)
		names[i].location = renamed[names[i].location];
}

/** How much debuginfo went into a location: inlined calls count most, and then its line. */
static int detail_of(const struct profile *profile, uint32_t id)
{
	const struct location *location = profile_location(profile, id);
	if (!id)
		return -1;
	return 4 * !!location->inlined_into + 2 * !!location->line +
	       !!function_at(profile, id).line;
}

/** A runtime may tell that it replaced code only after samples there have been named and saved. */
static void take_amendments(const struct profile *profile, const uint32_t *frames, size_t nr_frames,
			    struct frame_name *names)
{
	g_autofree struct frame_name *newest = g_memdup2(names, nr_frames * sizeof(*names));
	for (size_t i = 0; i < nr_frames; i++)
		if (profile_object(profile, profile_frame(profile, frames[i])->object)->kind ==
		    OBJECT_JIT)
			newest[i].symbol = 0;
	find_symbol_rows(profile, frames, nr_frames, newest);
	for (size_t i = 0; i < nr_frames; i++) {
		uint32_t name = profile_symbol(profile, newest[i].symbol)->name;
		if (newest[i].symbol != names[i].symbol &&
		    name_is_ambiguous(profile_string(profile, name)))
			names[i] = (struct frame_name){ .symbol = newest[i].symbol };
	}
}

void stored_names_complete(struct profile *profile, const uint32_t *frames, size_t nr_frames,
			   struct feedback *feedback, struct frame_name *names)
{
	for (size_t i = 0; i < nr_frames; i++) {
		const struct frame *frame = profile_frame(profile, frames[i]);
		uint32_t *id = profile_symbol(profile, frame->symbol)->name ? &names[i].symbol
									    : &names[i].bounds;
		*id = *id ?: frame->symbol;
		// The stored files may know less than those that a slim archive was made from.
		if (detail_of(profile, frame->location) > detail_of(profile, names[i].location))
			names[i].location = frame->location;
	}
	find_symbol_rows(profile, frames, nr_frames, names);
	take_amendments(profile, frames, nr_frames, names);
	for (size_t i = 0; i < nr_frames; i++)
		if (!names[i].location && profile_symbol(profile, names[i].symbol)->name)
			names[i].location = locate_symbol(profile, names[i].symbol);
	name_functions(profile, nr_frames, feedback, names);
	kernel_homes_assign(profile, names, nr_frames);
	go_wrappers_join(profile, frames, nr_frames, names);
}
