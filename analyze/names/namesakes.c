#include "analyze/names/namesakes.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/names/short_names.h"
#include "archive/model/alternatives.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "base/text.h"

#define MOST_PLACES_NAMED 3

/** Neighbours in a sorted array. */
struct run {
	struct namesake *first, *end;
};

typedef int (*compare_fn)(const void *, const void *);

/** Steps @part, which starts zeroed, to the next run within @whole that @compare finds equal. */
static bool next_run(struct run whole, compare_fn compare, struct run *part)
{
	part->first = part->end = part->end ?: whole.first;
	while (part->end < whole.end && compare(part->first, part->end) == 0)
		part->end++;
	return part->first < whole.end;
}

static void sort_run(struct run run, compare_fn compare)
{
	if (run.end - run.first > 1)
		qsort(run.first, run.end - run.first, sizeof(*run.first), compare);
}

static int compare_names(const void *left, const void *right)
{
	const struct namesake *a = left, *b = right;
	return strcmp(a->routine->full_name, b->routine->full_name);
}

static int compare_base_names(const void *left, const void *right)
{
	const struct namesake *a = left, *b = right;
	return strcmp(text_base_name(a->routine->file), text_base_name(b->routine->file));
}

static int compare_places(const void *left, const void *right)
{
	const struct namesake *a = left, *b = right;
	return strcmp(a->place, b->place);
}

static int compare_functions(const void *left, const void *right)
{
	const struct namesake *a = left, *b = right;
	return COMPARE(a->function, b->function) ?: COMPARE(a->side, b->side)
		?: COMPARE(a->index, b->index);
}

static int compare_objects(const void *left, const void *right)
{
	const struct namesake *a = left, *b = right;
	return COMPARE(a->side, b->side) ?: COMPARE(a->routine->object, b->routine->object);
}

/** Orders paths from their ends, and sets @depth to how many last components tell them apart. */
static int compare_ends(const char *a, const char *b, unsigned *depth)
{
	size_t i = strlen(a), j = strlen(b);
	for (*depth = 1; i && j && a[i - 1] == b[j - 1]; i--, j--)
		*depth += a[i - 1] == '/';
	return (i ? (uint8_t)a[i - 1] : 0) - (j ? (uint8_t)b[j - 1] : 0);
}

// Files that end alike become neighbours.
static int compare_files(const void *left, const void *right)
{
	const struct namesake *a = left, *b = right;
	unsigned depth;
	return compare_base_names(a, b) ?: compare_objects(a, b)
		?: compare_ends(a->routine->file, b->routine->file, &depth);
}

static const char *path_tail(const char *path, unsigned depth)
{
	const char *tail = path + strlen(path);
	while (tail > path && (tail[-1] != '/' || --depth))
		tail--;
	return tail;
}

static const char *object_name(const struct namesake *namesake)
{
	return text_base_name(namesake->routine->object_path);
}

static bool some_object_has_two(struct run name)
{
	sort_run(name, compare_objects);
	for (const struct namesake *at = name.first + 1; at < name.end; at++)
		if (compare_objects(at - 1, at) == 0 &&
		    !g_str_equal(at[-1].routine->file, at->routine->file))
			return true;
	return false;
}

// @same have one name, in files of one base name. Folders count only within one object, since two
// builds are seldom made in the same one. A header's function is one, whatever includes it.
static void find_places(struct run same, GStringChunk *texts)
{
	unsigned depth = 1;
	bool by_object = false;
	for (const struct namesake *at = same.first + 1; at < same.end; at++) {
		unsigned needed;
		if (at[-1].side != at->side ||
		    !compare_ends(at[-1].routine->file, at->routine->file, &needed))
			continue;
		if (compare_objects(at - 1, at) == 0)
			depth = MAX(depth, needed);
		by_object |= !g_str_equal(object_name(at - 1), object_name(at));
	}
	for (struct namesake *at = same.first; at < same.end; at++) {
		const char *file = path_tail(at->routine->file, depth);
		g_autofree char *both = *file && by_object
						? g_strconcat(file, " in ", object_name(at), NULL)
						: NULL;
		at->place = both    ? g_string_chunk_insert(texts, both)
			    : *file ? file
				    : object_name(at);
	}
}

/** A bit for each side. */
static unsigned sides_of(struct run run)
{
	unsigned sides = 0;
	for (const struct namesake *at = run.first; at < run.end; at++)
		sides |= 1U << at->side;
	return sides;
}

// Where both sides have places without a partner, a file was renamed or a side has no debuginfo.
// Which became which cannot be known, so they are one function, whose place names them all.
static void join_strays(struct run name, GStringChunk *texts)
{
	g_autoptr(GString) places = g_string_new(NULL);
	unsigned sides = 0, count = 0;
	for (struct run same = { 0 }; next_run(name, compare_places, &same);) {
		if (sides_of(same) == 3)
			continue;
		sides |= sides_of(same);
		if (++count <= MOST_PLACES_NAMED)
			g_string_append_printf(places, "%s%s", count > 1 ? " or " : "",
					       *same.first->place ? same.first->place : "unknown");
	}
	if (sides != 3)
		return;
	if (count > MOST_PLACES_NAMED)
		g_string_append_printf(places, " or %u more", count - MOST_PLACES_NAMED);
	const char *joined = g_string_chunk_insert(texts, places->str);
	for (struct run same = { 0 }; next_run(name, compare_places, &same);)
		if (sides_of(same) != 3)
			for (struct namesake *at = same.first; at < same.end; at++)
				at->place = joined;
	sort_run(name, compare_places);
}

static void split_name(struct run name, GStringChunk *texts)
{
	sort_run(name, compare_files);
	bool has_two_files = *text_base_name(name.first->routine->file) &&
			     compare_base_names(name.first, name.end - 1);
	for (struct run same = { 0 }; next_run(name, compare_base_names, &same);)
		find_places(same, texts);
	sort_run(name, compare_places);
	join_strays(name, texts);
	// A function that seems to have moved may be two, so it keeps both its files.
	if (!has_two_files && compare_places(name.first, name.end - 1) == 0)
		for (struct namesake *at = name.first; at < name.end; at++)
			at->place = "";
}

uint32_t namesakes_settle(GArray *all, enum namesake_scope scope, GStringChunk *texts)
{
	if (!all->len)
		return 0;
	struct run whole = { (struct namesake *)all->data,
			     (struct namesake *)all->data + all->len };
	uint32_t count = 0;
	sort_run(whole, compare_names);
	for (struct run name = { 0 }; next_run(whole, compare_names, &name);) {
		bool named = true;
		for (struct namesake *at = name.first; at < name.end; at++) {
			at->place = "";
			named &= at->routine->named;
		}
		if (named && name.end - name.first > 1 &&
		    (scope == NAMESAKES_ANYWHERE || some_object_has_two(name)))
			split_name(name, texts);
		for (struct run same = { 0 }; next_run(name, compare_places, &same); count++)
			for (struct namesake *at = same.first; at < same.end; at++)
				at->function = count;
		sort_run(name, compare_functions);
	}
	return count;
}

static const char *make_label(const char *name, const char *place, GStringChunk *texts)
{
	if (!*place)
		return name;
	g_autofree char *label = g_strdup_printf("%s (%s)", name, place);
	return g_string_chunk_insert(texts, label);
}

const char *namesake_label(const struct namesake *namesake, GStringChunk *texts)
{
	return make_label(namesake->routine->name, namesake->place, texts);
}

// Each side's short names tell apart only its own functions, so they are made anew for both.
static void label_matched(struct function_match *match, bool are_short)
{
	g_autofree const char **names = g_new(const char *, match->nr_functions);
	for (uint32_t i = 0; i < match->nr_functions; i++)
		names[i] = match->functions[i].name;
	if (are_short)
		names_shorten(names, match->nr_functions, match->texts);
	for (uint32_t i = 0; i < match->nr_functions; i++) {
		struct matched_function *function = &match->functions[i];
		function->name = names[i];
		function->label = make_label(names[i], function->place, match->texts);
	}
}

/** Returns each name that ends in NAME_OTHERS, by what it is without that, unless that is there
 * too. */
static GHashTable *index_doubted(const struct analysis *analysis)
{
	GHashTable *doubted = string_map_new(NULL);
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		char *known = name_without_others(analysis->routines[i].full_name);
		if (known)
			g_hash_table_insert(doubted, known,
					    (char *)analysis->routines[i].full_name);
	}
	for (uint32_t i = 0; g_hash_table_size(doubted) && i < analysis->nr_routines; i++)
		g_hash_table_remove(doubted, analysis->routines[i].full_name);
	return doubted;
}

/**
 * An address means nothing in another build. So unless the other side has this one, a stripped
 * function is compared as part of all its object's unnamed code. A function that the other side has
 * only in doubt is compared under that name.
 */
static void add_side(struct function_match *match, GArray *all, uint32_t side,
		     const struct analysis *own, const struct analysis *other)
{
	g_autoptr(GHashTable) builds = g_hash_table_new(hash_string, g_str_equal);
	for (uint32_t i = 0; i < other->nr_routines; i++)
		if (other->routines[i].build && *other->routines[i].build)
			g_hash_table_add(builds, (char *)other->routines[i].build);
	g_autoptr(GHashTable) doubted = index_doubted(other);
	for (uint32_t i = 0; i < own->nr_routines; i++) {
		struct routine *routine = &own->routines[i];
		const char *name = routine->build && !g_hash_table_contains(builds, routine->build)
					   ? routine->whole
					   : g_hash_table_lookup(doubted, routine->full_name);
		if (name) {
			routine = g_memdup2(routine, sizeof(*routine));
			routine->name = routine->full_name = routine->label = name;
			g_ptr_array_add(match->stand_ins, routine);
		}
		g_array_append_vals(all, &(struct namesake){ routine, side, i }, 1);
	}
}

struct function_match *function_match_build(const struct analysis *before,
					    const struct analysis *after)
{
	struct function_match *match = g_new(struct function_match, 1);
	match->stand_ins = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct namesake));
	add_side(match, all, 0, after, before);
	add_side(match, all, 1, before, after);
	match->texts = g_string_chunk_new(KIB);
	match->nr_functions = namesakes_settle(all, NAMESAKES_ANYWHERE, match->texts);
	match->functions = g_new0(struct matched_function, match->nr_functions);
	match->before = g_new(uint32_t, before->nr_routines);
	match->after = g_new(uint32_t, after->nr_routines);
	for (guint i = 0; i < all->len; i++) {
		const struct namesake *one = &g_array_index(all, struct namesake, i);
		(one->side ? match->before : match->after)[one->index] = one->function;
		if (!match->functions[one->function].name)
			match->functions[one->function] =
				(struct matched_function){ one->routine->full_name, one->place };
	}
	label_matched(match, after->options->short_names);
	return match;
}

void function_match_free(struct function_match *match)
{
	g_string_chunk_free(match->texts);
	g_ptr_array_unref(match->stand_ins);
	g_free(match->functions);
	g_free(match->before);
	g_free(match->after);
	g_free(match);
}
