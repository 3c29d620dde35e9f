// gcc gives functions with internal linkage no mangled name. Theirs are pieced together here, spelt
// as the demangler would spell them.
#include "archive/symbols/dwarf/die_names.h"

#include <dwarf.h>

#include "archive/symbols/demangle.h"

#define MAX_STEPS 1024 // scopes and types in one name; damaged DWARF may have cycles

struct speller {
	GHashTable *family;
	bool is_cxx;
	int steps_left;
};

/** Whether the name of @die, or its declaration, is in a dwz file or type unit that is not at hand.
 */
static bool is_out_of_reach(Dwarf_Die *die)
{
	Dwarf_Die last = die_declaration(*die);
	return die_has_inherited(die, DW_AT_name) || dwarf_hasattr(&last, DW_AT_signature) ||
	       dwarf_hasattr(&last, DW_AT_specification);
}

const char *die_linkage_name(Dwarf_Die *function)
{
	return die_inherited_string(function, DW_AT_linkage_name)
		       ?: die_inherited_string(function, DW_AT_MIPS_linkage_name);
}

unsigned die_language(Dwarf_Die *die)
{
	Dwarf_Die unit;
	return dwarf_diecu(die, &unit, NULL, NULL) ? die_number(&unit, DW_AT_language, 0) : 0;
}

static bool has_qualified_names(unsigned language)
{
	return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
	       language != DW_LANG_C11 && language != DW_LANG_Go;
}

static bool is_cxx(unsigned language)
{
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static bool is_word_character(char character)
{
	return g_ascii_isalnum(character) || character == '_';
}

/** Appends @name, with the demangler's words for the built-in types in it. */
static void append_respelt(GString *out, const char *name)
{
	static const char *const words[][2] = {
		{ "long long unsigned int", "unsigned long long" },
		{ "long long int", "long long" },
		{ "long unsigned int", "unsigned long" },
		{ "long int", "long" },
		{ "short unsigned int", "unsigned short" },
		{ "short int", "short" },
		{ "__int128 unsigned", "unsigned __int128" },
	};
	for (const char *at = name; *at;) {
		size_t i = at == name || !is_word_character(at[-1]) ? 0 : G_N_ELEMENTS(words);
		while (i < G_N_ELEMENTS(words) && !g_str_has_prefix(at, words[i][0]))
			i++;
		if (i < G_N_ELEMENTS(words)) {
			g_string_append(out, words[i][1]);
			at += strlen(words[i][0]);
		} else {
			g_string_append_c(out, *at++);
		}
	}
}

static bool take_step(struct speller *speller, const GString *out)
{
	return speller->steps_left-- > 0 && out->len < DEMANGLED_MAX_LENGTH;
}

/** A type without the typedefs and qualifiers that led to it. */
struct bare_type {
	Dwarf_Die die;
	int tag; // 0 for void, -1 if unknown
	bool is_const, is_volatile;
	Dwarf_Die alias; // the last typedef, if its addr is set
};

static struct bare_type type_of(Dwarf_Die *owner)
{
	struct bare_type type = { *owner };
	for (int i = 0; i < MAX_ORIGINS && die_follow(&type.die, DW_AT_type, &type.die); i++) {
		int tag = dwarf_tag(&type.die);
		if (tag == DW_TAG_typedef) {
			type.alias = type.die;
		} else if (tag == DW_TAG_const_type) {
			type.is_const = true;
		} else if (tag == DW_TAG_volatile_type) {
			type.is_volatile = true;
		} else if (tag != DW_TAG_restrict_type) {
			type.tag = tag;
			return type;
		}
	}
	// Not void, but a type in a file or section that is not at hand.
	type.tag = dwarf_hasattr(&type.die, DW_AT_type) ? -1 : 0;
	return type;
}

static const char *qualifiers_of(const struct bare_type *type)
{
	static const char *const words[2][2] = { { "", " volatile" },
						 { " const", " const volatile" } };
	return words[type->is_const][type->is_volatile];
}

// NOLINTBEGIN(misc-no-recursion): names nest, and take_step() bounds the depth.
static void append_type(struct speller *speller, GString *out, struct bare_type type);
static void append_function(struct speller *speller, GString *out, Dwarf_Die *function);
static void append_qualified(struct speller *speller, GString *out, Dwarf_Die *die);

static void append_parameter_list(struct speller *speller, GString *out, Dwarf_Die *parent,
				  size_t start)
{
	for (Dwarf_Die child = { 0 }; die_next_child(parent, &child);) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_GNU_formal_parameter_pack && take_step(speller, out))
			append_parameter_list(speller, out, &child, start);
		if ((tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters) ||
		    dwarf_hasattr(&child, DW_AT_artificial) || !take_step(speller, out))
			continue;
		if (out->len > start)
			g_string_append(out, ", ");
		struct bare_type type = type_of(&child);
		type.is_const = type.is_volatile = false; // no part of a signature
		if (tag == DW_TAG_formal_parameter)
			append_type(speller, out, type);
		else
			g_string_append(out, "...");
	}
}

/** Appends "(int, char) const" and the like. */
static void append_signature(struct speller *speller, GString *out, Dwarf_Die *function)
{
	g_string_append_c(out, '(');
	append_parameter_list(speller, out, function, out->len);
	g_string_append_c(out, ')');
	for (Dwarf_Die child = { 0 }; die_next_child(function, &child);) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		if (dwarf_hasattr(&child, DW_AT_artificial)) {
			struct bare_type this = type_of(&child), object = type_of(&this.die);
			g_string_append(out, qualifiers_of(&object));
		}
		break;
	}
	if (die_has_inherited(function, DW_AT_reference))
		g_string_append(out, " &");
	if (die_has_inherited(function, DW_AT_rvalue_reference))
		g_string_append(out, " &&");
}

static void append_unnamed_type(GString *out, Dwarf_Die *type)
{
	for (Dwarf_Die member = { 0 }; die_next_child(type, &member);) {
		const char *name = die_string(&member, DW_AT_name) ?: "";
		if (dwarf_hasattr(&member, DW_AT_name) && !die_string(&member, DW_AT_name)) {
			g_string_append(out, UNKNOWN_NAME_PART);
			return;
		}
		if (g_str_has_prefix(name, "operator()") || strstr(name, "<lambda>")) {
			g_string_append_printf(out, "{lambda:%u:%u}",
					       (unsigned)die_number(type, DW_AT_decl_line, 0),
					       (unsigned)die_number(type, DW_AT_decl_column, 0));
			return;
		}
	}
	g_string_append(out, "{unnamed type}");
}

static bool is_named_scope(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/** Appends the name of the scope around @die and "::", if there is one. */
static void append_scope(struct speller *speller, GString *out, Dwarf_Die *die)
{
	Dwarf_Die scope = die_declaration(*die);
	while (take_step(speller, out) && die_move_to_parent(speller->family, &scope)) {
		if (!is_named_scope(dwarf_tag(&scope)))
			continue;
		if (dwarf_tag(&scope) == DW_TAG_subprogram)
			append_function(speller, out, &scope);
		else
			append_qualified(speller, out, &scope);
		g_string_append(out, "::");
		break;
	}
}

/** For the type "_Z4stepi.Frame", which holds a coroutine's state, returns "step(int)"; or NULL. */
static char *coroutine_of(const char *type_name)
{
	const char *dot = type_name ? strrchr(type_name, '.') : NULL;
	if (!dot || g_ascii_strcasecmp(dot, ".Frame") != 0)
		return NULL;
	g_autofree char *symbol = g_strndup(type_name, dot - type_name);
	return symbol_demangle(symbol) ?: g_steal_pointer(&symbol);
}

/** Appends the name of @die after those of the scopes around it. */
static void append_qualified(struct speller *speller, GString *out, Dwarf_Die *die)
{
	Dwarf_Die whole = *die;
	die_follow(&whole, DW_AT_signature, &whole);
	const char *name = die_inherited_string(&whole, DW_AT_name);
	// gcc puts that type inside the very function that has it as a parameter.
	g_autofree char *coroutine = speller->is_cxx ? coroutine_of(name) : NULL;
	if (coroutine)
		g_string_append_printf(out, "%s::", coroutine);
	else
		append_scope(speller, out, &whole);
	if (name && speller->is_cxx)
		append_respelt(out, name);
	else if (name)
		g_string_append(out, name);
	else if (is_out_of_reach(&whole))
		g_string_append(out, UNKNOWN_NAME_PART);
	else if (dwarf_tag(die) == DW_TAG_namespace)
		g_string_append(out, "(anonymous namespace)");
	else
		append_unnamed_type(out, &whole);
}

static void append_bounds(GString *out, Dwarf_Die *array)
{
	for (Dwarf_Die range = { 0 }; die_next_child(array, &range);) {
		uint64_t count = die_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1;
		g_string_append_printf(out, count ? "[%ju]" : "[]", (uintmax_t)count);
	}
}

/** Adds to @declarator what @type does to the type that it is made of. False if there is none. */
static bool derive(struct speller *speller, GString *declarator, struct bare_type *type)
{
	if (type->tag == DW_TAG_array_type || type->tag == DW_TAG_subroutine_type) {
		if (declarator->str[0] == ' ')
			g_string_erase(declarator, 0, 1);
		g_string_append_c(g_string_prepend(declarator, " ("), ')');
		if (type->tag == DW_TAG_array_type)
			append_bounds(g_string_append_c(declarator, ' '), &type->die);
		else
			append_signature(speller, declarator, &type->die);
		return true;
	}
	g_string_prepend(declarator, qualifiers_of(type));
	Dwarf_Die owner;
	if (type->tag == DW_TAG_pointer_type) {
		g_string_prepend(declarator, "*");
	} else if (type->tag == DW_TAG_reference_type) {
		g_string_prepend(declarator, "&");
	} else if (type->tag == DW_TAG_rvalue_reference_type) {
		g_string_prepend(declarator, "&&");
	} else if (type->tag == DW_TAG_ptr_to_member_type &&
		   die_follow(&type->die, DW_AT_containing_type, &owner)) {
		g_autoptr(GString) prefix = g_string_new(" ");
		append_qualified(speller, prefix, &owner);
		g_string_prepend(declarator, g_string_append(prefix, "::*")->str);
	} else {
		return false;
	}
	return true;
}

static void append_type(struct speller *speller, GString *out, struct bare_type type)
{
	g_autoptr(GString) rest = g_string_new(NULL);
	while (take_step(speller, rest) && derive(speller, rest, &type)) {
		struct bare_type part = type_of(&type.die);
		part.is_const |= type.tag == DW_TAG_array_type && type.is_const;
		type = part;
	}
	if (type.tag <= 0)
		g_string_append(out, type.tag ? UNKNOWN_NAME_PART : "void");
	else if (type.alias.addr && !die_inherited_string(&type.die, DW_AT_name))
		append_qualified(speller, out, &type.alias); // typedef struct { ... } name;
	else
		append_qualified(speller, out, &type.die);
	g_string_append(out, rest->str);
}

/** The earliest DIE of @function with parameters. Beside a type unit, a declaration has none. */
static Dwarf_Die find_signature(Dwarf_Die function)
{
	Dwarf_Die found = die_declaration(function), child;
	for (int left = MAX_ORIGINS; left; left--) {
		if (!dwarf_hasattr(&function, DW_AT_abstract_origin) &&
		    dwarf_child(&function, &child) == 0)
			found = function;
		if (!die_move_to_origin(&function))
			break;
	}
	return found;
}

/** Whether @function, which has no mangled name, is main() or was declared extern "C". */
static bool has_c_linkage(GHashTable *family, Dwarf_Die *function)
{
	Dwarf_Die parent = die_declaration(*function);
	// A mangled name may be in a dwz file that is not at hand.
	bool is_unread =
		die_has_inherited(function, DW_AT_linkage_name) && !die_linkage_name(function);
	return die_has_inherited(function, DW_AT_external) && !is_unread &&
	       (!die_move_to_parent(family, &parent) || dwarf_tag(&parent) == DW_TAG_namespace);
}

/** Whether @name is one that a compiler made of a symbol, such as "_Z6spreadi._omp_fn.0". */
static bool is_made_up(const char *name)
{
	return strchr(name, '.') &&
	       !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.")];
}

/** Appends the demangled @name, with the numbers that DWARF gives its Rust closures. */
static void append_numbered(struct speller *speller, GString *out, const char *name,
			    Dwarf_Die *function)
{
	size_t start = out->len, end = g_string_append(out, name)->len;
	Dwarf_Die scope = die_declaration(*function);
	for (const char *closure;
	     (closure = g_strrstr_len(out->str + start, end - start, RUST_CLOSURE));) {
		const char *own = die_string(&scope, DW_AT_name) ?: "";
		if (*own == '{' && !g_str_has_prefix(own, "{impl") && strchr(own, '}')) {
			end = closure - out->str;
			g_string_erase(out, end, strlen(RUST_CLOSURE));
			g_string_insert_len(out, end, own, strcspn(own, "}") + 1);
		}
		if (!take_step(speller, out) || !die_move_to_parent(speller->family, &scope))
			break;
	}
}

static void append_function(struct speller *speller, GString *out, Dwarf_Die *function)
{
	const char *linkage_name = die_linkage_name(function);
	g_autofree char *demangled = linkage_name ? symbol_demangle(linkage_name) : NULL;
	const char *own = die_inherited_string(function, DW_AT_name);
	if (demangled) {
		append_numbered(speller, out, demangled, function);
	} else if (!own) {
		g_string_append(out, linkage_name ?: "");
	} else if (speller->is_cxx && is_made_up(own)) {
		demangled = symbol_demangle(own);
		g_string_append(out, demangled ?: own);
	} else if (speller->is_cxx && has_c_linkage(speller->family, function)) {
		g_string_append(out, own);
	} else {
		append_qualified(speller, out, function);
		Dwarf_Die signature = find_signature(*function);
		if (speller->is_cxx && die_is_described(speller->family, function))
			append_signature(speller, out, &signature);
	}
}
// NOLINTEND(misc-no-recursion)

bool die_is_described(GHashTable *family, Dwarf_Die *function)
{
	Dwarf_Die declaration = die_declaration(*function);
	for (Dwarf_Die child = { 0 }; die_next_child(&declaration, &child);)
		if (dwarf_hasattr(&child, DW_AT_type))
			return true;
	return dwarf_hasattr(&declaration, DW_AT_type) || die_unit_has_types(family, &declaration);
}

char *die_function_name(GHashTable *family, Dwarf_Die *function, unsigned language)
{
	Dwarf_Die declaration = die_declaration(*function);
	language = die_language(&declaration) ?: language;
	const char *own = die_inherited_string(function, DW_AT_name);
	if (own && *own && (language == DW_LANG_Ada83 || language == DW_LANG_Ada95))
		return symbol_demangle_ada(own) ?: g_strdup(own);
	if (own && *own && !has_qualified_names(language) &&
	    !symbol_is_mangled(die_linkage_name(function) ?: ""))
		return g_strdup(own);
	struct speller speller = { family, is_cxx(language), MAX_STEPS };
	GString *name = g_string_new(NULL);
	append_function(&speller, name, function);
	return g_string_free(name, !name->len);
}

Dwarf_Die die_definition_place(GHashTable *family, Dwarf_Die *function)
{
	Dwarf_Die owner = die_declaration(*function);
	return !die_has_inherited(function, DW_AT_decl_file) &&
			       dwarf_hasattr(&owner, DW_AT_artificial) &&
			       die_move_to_parent(family, &owner)
		       ? owner
		       : *function;
}
