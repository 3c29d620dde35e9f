#include "analyze/symbols/die_names.h"

#include <dwarf.h>

#include "analyze/symbols/demangle.h"
#include "analyze/symbols/sorted.h"

#define MAX_QUALIFIERS 64

GHashTable *die_family_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

struct child {
	uint64_t offset;
	Dwarf_Die die;
};

static const GArray *children_of(GHashTable *family, Dwarf_Die *parent)
{
	GArray *children = g_hash_table_lookup(family, parent->addr);
	if (children)
		return children;
	children = g_array_new(false, false, sizeof(struct child));
	struct child child;
	for (int end = dwarf_child(parent, &child.die); !end;
	     end = dwarf_siblingof(&child.die, &child.die)) {
		child.offset = dwarf_dieoffset(&child.die);
		g_array_append_val(children, child);
	}
	g_hash_table_insert(family, parent->addr, children);
	return children;
}

/** Moves @die to its parent. Returns false if that is the unit. */
static bool move_to_parent(GHashTable *family, Dwarf_Die *die)
{
	uint64_t offset = dwarf_dieoffset(die);
	Dwarf_Die ancestor;
	if (!dwarf_diecu(die, &ancestor, NULL, NULL))
		return false;
	for (bool inside = false;; inside = true) {
		const GArray *children = children_of(family, &ancestor);
		const struct child *sorted = (const void *)children->data;
		size_t at = sorted_find(sorted, children->len, offset);
		if (!at || (at < children->len && sorted[at].offset == offset)) {
			*die = ancestor;
			return inside;
		}
		ancestor = sorted[at - 1].die;
	}
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	for (int left = MAX_ORIGINS; left && die_move_to_origin(&die);)
		left--;
	return die;
}

static const char *inherited_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute storage;
	return dwarf_formstring(die_inherited(die, attribute, &storage));
}

const char *die_linkage_name(Dwarf_Die *function)
{
	return inherited_string(function, DW_AT_linkage_name)
		       ?: inherited_string(function, DW_AT_MIPS_linkage_name);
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

static char *demangled_name(Dwarf_Die *function)
{
	const char *linkage_name = die_linkage_name(function);
	return linkage_name ? symbol_demangle(linkage_name) : NULL;
}

/** Returns what @scope adds to the name @inner, or NULL. Sets @complete if nothing can precede it.
 */
static char *qualifier_of(Dwarf_Die *scope, const char *inner, bool *complete)
{
	const char *name = inherited_string(scope, DW_AT_name);
	char *whole;
	switch (dwarf_tag(scope)) {
	case DW_TAG_subprogram:
		whole = demangled_name(scope);
		*complete = whole != NULL;
		return whole ?: g_strdup(name);
	case DW_TAG_namespace:
	case DW_TAG_module:
		return g_strdup(name ?: "(anonymous namespace)");
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		if (name)
			return g_strdup(name);
		if (!g_str_has_prefix(inner, "operator()"))
			return g_strdup("{unnamed type}");
		return g_strdup_printf("{lambda:%u}",
				       (unsigned)die_number(scope, DW_AT_decl_line, 0));
	default:
		return NULL;
	}
}

char *die_function_name(GHashTable *family, Dwarf_Die *function)
{
	char *demangled = demangled_name(function);
	if (demangled)
		return demangled;
	const char *own = inherited_string(function, DW_AT_name) ?: die_linkage_name(function);
	if (!own || !*own)
		return NULL;

	// gcc gives functions with internal linkage no mangled name, so it is pieced together.
	GString *name = g_string_new(own);
	Dwarf_Die scope = declaration_of(*function);
	bool complete = !has_qualified_names(die_language(&scope));
	for (int i = 0; i < MAX_QUALIFIERS && !complete && move_to_parent(family, &scope); i++) {
		g_autofree char *qualifier = qualifier_of(&scope, name->str, &complete);
		if (qualifier)
			g_string_prepend(g_string_prepend(name, "::"), qualifier);
		scope = declaration_of(scope);
	}
	return g_string_free(name, false);
}

Dwarf_Die die_definition_place(GHashTable *family, Dwarf_Die *function)
{
	Dwarf_Attribute storage;
	Dwarf_Die owner = declaration_of(*function);
	return !die_inherited(function, DW_AT_decl_file, &storage) &&
			       dwarf_hasattr(&owner, DW_AT_artificial) &&
			       move_to_parent(family, &owner)
		       ? owner
		       : *function;
}
