// A name is cut into pieces, each shown or folded. Names that look alike open the first folded
// piece in which they differ, which cuts that into pieces in its turn, until they look different.
#include "analyze/names/short_names.h"

#include <stdbool.h>
#include <string.h>

#include "archive/model/alternatives.h"
#include "base/hash.h"

#define MOST_OPENINGS 96 // then the name is shown whole

enum piece_kind {
	PIECE_SHOWN,
	PIECE_HIDDEN,	  // a package or a tag
	PIECE_PARAMETERS, // hidden too, with the brackets and any qualifiers
	PIECE_LIST,	  // an ellipsis for arguments. It starts at a comma unless it has them all.
	PIECE_ARGUMENT,	  // likewise, for one
};

struct piece {
	enum piece_kind kind;
	const char *start, *end;
};

struct name {
	const char *full;
	GArray *pieces;
	unsigned nr_openings;
};

static void add_piece(GArray *pieces, enum piece_kind kind, const char *start, const char *end)
{
	struct piece *last =
		pieces->len ? &g_array_index(pieces, struct piece, pieces->len - 1) : NULL;
	if (kind == PIECE_SHOWN && last && last->kind == PIECE_SHOWN)
		last->end = end;
	else
		g_array_append_vals(pieces, &(struct piece){ kind, start, end }, 1);
}

static bool is_word(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '$' || c & 0x80;
}

/** The length of @word if the text at @at begins with it, or else 0. */
static size_t starts(const char *at, const char *end, const char *word)
{
	if (at == end || *at != *word)
		return 0;
	size_t length = strlen(word);
	return (size_t)(end - at) >= length && memcmp(at, word, length) == 0 ? length : 0;
}

static size_t starts_any(const char *at, const char *end, const char *const *words)
{
	size_t length = 0;
	while (*words && !length)
		length = starts(at, end, *words++);
	return length;
}

/** Passes a word, an operator's name, an arrow or else one byte. Their brackets are not paired. */
static const char *skip_token(const char *at, const char *end)
{
	static const char *const symbols[] = { "()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>",
					       "<=", ">=", "->",  "<",	 ">",	",",   NULL };
	const char *start = at;
	if (!is_word(*at))
		return at + (starts(at, end, "->") ?: 1);
	while (at < end && is_word(*at))
		at++;
	if (starts(start, at, "operator") != (size_t)(at - start))
		return at;
	size_t length = starts_any(at, end, symbols) ?: starts(at, end, " new[]")
						     ?: starts(at, end, " delete[]");
	if (!length)
		while (at < end && strchr("+-*/%^&|~!=", *at))
			at++;
	at += length;
	return at + (starts(at, end, " <") != 0);
}

/** Passes the bracket at @at and all up to its partner. NULL if it has none. */
static const char *skip_group(const char *at, const char *end)
{
	// Within other brackets, < and > may be comparisons.
	int angles = 0, others = 0;
	do {
		others += (*at == '(' || *at == '[' || *at == '{') -
			  (*at == ')' || *at == ']' || *at == '}');
		angles += others ? 0 : (*at == '<') - (*at == '>');
		at = skip_token(at, end);
	} while (at < end && others >= 0 && (angles || others));
	return angles || others ? NULL : at;
}

static const char *skip_qualifiers(const char *at, const char *end)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &", NULL };
	for (size_t length; (length = starts_any(at, end, qualifiers));)
		at += length;
	return at;
}

/** Passes the folders of a Go package, or the package of a Java class. */
static const char *skip_package(const char *start, const char *end)
{
	const char *at = start, *folder = start, *class = NULL;
	if (at == end || !g_ascii_islower(*at))
		return start;
	for (; at < end && (is_word(*at) || strchr("./-~%", *at)); at++) {
		if (*at == '/')
			folder = at + 1;
		if (!class && at > start && at[-1] == '.' && g_ascii_isupper(*at))
			class = at;
	}
	if (folder > start)
		return (at == end || *at != ':') && memchr(folder, '.', at - folder) ? folder
										     : start;
	bool is_method =
		class && at < end && (*at == '(' || *at == '<') && memchr(class, '.', at - class);
	return is_method ? class : start;
}

/** Passes the modules before a Rust type. */
static const char *skip_modules(const char *at, const char *end)
{
	while (at < end && g_ascii_islower(*at) && starts(skip_token(at, end), end, "::"))
		at = skip_token(at, end) + 2;
	return at;
}

static const char *skip_noise(const char *at, const char *end)
{
	static const char *const scopes[] = { "(anonymous namespace)::", "__cxx11::", "__1::",
					      NULL };
	return starts(at, end, "[abi:") ? skip_group(at, end) ?: end
					: at + starts_any(at, end, scopes);
}

/** Adds the pieces of the group at @at, and returns its end. */
static const char *cut_group(GArray *pieces, const char *at, const char *end)
{
	const char *after = skip_group(at, end);
	if (!after) {
		add_piece(pieces, PIECE_SHOWN, at, end);
		return end;
	}
	if (*at == '(') {
		after = skip_qualifiers(after, end);
		add_piece(pieces, PIECE_PARAMETERS, at, after);
	} else {
		add_piece(pieces, PIECE_SHOWN, at, at + 1);
		add_piece(pieces, PIECE_LIST, at + 1, after - 1);
		add_piece(pieces, PIECE_SHOWN, after - 1, after);
	}
	return after;
}

static void cut_name(GArray *pieces, const char *start, const char *end)
{
	const char *at = start, *alternative = start;
	bool follows_name = false;
	unsigned nr_impls = 0; // open brackets of Rust's `<Type as Trait>`
	while (at < end) {
		const char *next = at == alternative ? skip_package(at, end)
				   : nr_impls	     ? skip_modules(at, end)
						     : at;
		next = next > at ? next : skip_noise(at, end);
		bool is_turbofish =
			at - start >= 2 && starts(at - 2, end, "::<") && !starts(at, end, "<impl ");
		if (next > at) {
			add_piece(pieces, PIECE_HIDDEN, at, next);
		} else if (is_turbofish || (follows_name && strchr("(<[", *at))) {
			next = cut_group(pieces, at, end);
		} else {
			next = skip_token(at, end);
			if (starts(at, end, NAME_SEPARATOR))
				alternative = next = at + strlen(NAME_SEPARATOR);
			follows_name = is_word(*at) || *at == '>';
			nr_impls += (*at == '<') - (*at == '>' && nr_impls);
			add_piece(pieces, PIECE_SHOWN, at, next);
		}
		at = next;
	}
}

static void open_piece(GArray *pieces, struct piece piece)
{
	const char *at = piece.start, *end = piece.end;
	if (piece.kind == PIECE_HIDDEN) {
		add_piece(pieces, PIECE_SHOWN, at, end);
	} else if (piece.kind == PIECE_ARGUMENT) {
		cut_name(pieces, at, end);
	} else if (piece.kind == PIECE_PARAMETERS) {
		const char *close = skip_group(at, end) - 1;
		add_piece(pieces, PIECE_SHOWN, at, at + 1);
		add_piece(pieces, PIECE_LIST, at + 1, close);
		add_piece(pieces, PIECE_SHOWN, close, end);
	} else if (at < end) {
		do
			at = strchr("(<[{", *at) ? skip_group(at, end) ?: end : skip_token(at, end);
		while (at < end && *at != ',');
		add_piece(pieces, PIECE_ARGUMENT, piece.start, at);
		add_piece(pieces, PIECE_LIST, at, end);
	}
}

static char *spell(const GArray *pieces)
{
	GString *text = g_string_new(NULL);
	bool is_elided = false;
	for (guint i = 0; i < pieces->len; i++) {
		const struct piece *piece = &g_array_index(pieces, struct piece, i);
		if (piece->kind == PIECE_SHOWN) {
			g_string_append_len(text, piece->start, piece->end - piece->start);
			is_elided = false;
		} else if (piece->kind >= PIECE_LIST && piece->start < piece->end && !is_elided) {
			g_string_append(text,
					*piece->start == ',' ? ", " NAME_ELLIPSIS : NAME_ELLIPSIS);
			is_elided = true;
		}
	}
	return g_string_free(text, false);
}

static GArray *cut_whole(const char *name, bool folds)
{
	GArray *pieces = g_array_new(false, false, sizeof(struct piece));
	const char *end = name + strlen(name);
	if (folds && *name != '[' && *skip_noise(name, end))
		cut_name(pieces, name, end);
	else
		add_piece(pieces, PIECE_SHOWN, name, end);
	return pieces;
}

char *name_shorten(const char *name)
{
	g_autoptr(GArray) pieces = cut_whole(name, true);
	return spell(pieces);
}

/** The folded piece that has @index others before it, or NULL. */
static const struct piece *find_fold(const struct name *name, unsigned index)
{
	for (guint i = 0; i < name->pieces->len; i++)
		if (g_array_index(name->pieces, struct piece, i).kind != PIECE_SHOWN && !index--)
			return &g_array_index(name->pieces, struct piece, i);
	return NULL;
}

static bool pieces_equal(const struct piece *a, const struct piece *b)
{
	return a && b ? a->end - a->start == b->end - b->start &&
				memcmp(a->start, b->start, a->end - a->start) == 0
		      : a == b;
}

/** The index of the first fold in which some of @alike differ, or MOST_OPENINGS. */
static unsigned find_difference(const GPtrArray *alike)
{
	for (unsigned index = 0; index < MOST_OPENINGS; index++) {
		const struct piece *first = find_fold(alike->pdata[0], index);
		for (guint i = 1; i < alike->len; i++)
			if (!pieces_equal(first, find_fold(alike->pdata[i], index)))
				return index;
	}
	return MOST_OPENINGS;
}

static void open_fold(struct name *name, unsigned index)
{
	const struct piece *fold = find_fold(name, index);
	g_autoptr(GArray) old = name->pieces;
	if (index == MOST_OPENINGS || ++name->nr_openings > MOST_OPENINGS) {
		name->pieces = cut_whole(name->full, false);
		return;
	}
	name->pieces = g_array_new(false, false, sizeof(struct piece));
	for (guint i = 0; i < old->len; i++) {
		const struct piece *piece = &g_array_index(old, struct piece, i);
		if (piece == fold)
			open_piece(name->pieces, *piece);
		else
			add_piece(name->pieces, piece->kind, piece->start, piece->end);
	}
}

/** Puts @name among those that look the same. A group joins @clashes as it gets its second. */
static void file_name(GHashTable *groups, GQueue *clashes, struct name *name)
{
	g_autofree char *text = spell(name->pieces);
	GPtrArray *alike = g_hash_table_lookup(groups, text);
	if (!alike)
		g_hash_table_insert(groups, g_steal_pointer(&text), alike = g_ptr_array_new());
	g_ptr_array_add(alike, name);
	if (alike->len == 2)
		g_queue_push_tail(clashes, alike);
}

void names_shorten(const char **names, size_t count, GStringChunk *texts)
{
	g_autofree struct name *all = g_new0(struct name, count);
	g_autoptr(GHashTable) by_full = g_hash_table_new(hash_string, g_str_equal);
	g_autoptr(GHashTable) groups = string_map_new((GDestroyNotify)g_ptr_array_unref);
	GQueue clashes = G_QUEUE_INIT;
	for (size_t i = 0; i < count; i++) {
		if (g_hash_table_contains(by_full, names[i]))
			continue;
		all[i] = (struct name){ names[i], cut_whole(names[i], true) };
		g_hash_table_insert(by_full, (char *)names[i], &all[i]);
		file_name(groups, &clashes, &all[i]);
	}
	for (GPtrArray *group; (group = g_queue_pop_head(&clashes));) {
		g_autoptr(GPtrArray) alike = g_ptr_array_copy(group, NULL, NULL);
		g_ptr_array_set_size(group, 0);
		unsigned index = find_difference(alike);
		for (guint i = 0; i < alike->len; i++) {
			open_fold(alike->pdata[i], index);
			file_name(groups, &clashes, alike->pdata[i]);
		}
	}
	for (size_t i = 0; i < count; i++) {
		g_autofree char *text =
			spell(((struct name *)g_hash_table_lookup(by_full, names[i]))->pieces);
		if (!g_str_equal(text, names[i]))
			names[i] = g_string_chunk_insert(texts, text);
	}
	for (size_t i = 0; i < count; i++)
		g_clear_pointer(&all[i].pieces, g_array_unref);
}
