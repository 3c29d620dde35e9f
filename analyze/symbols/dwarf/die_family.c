#include "analyze/symbols/dwarf/die_family.h"

#include <dwarf.h>

#include "base/sorted.h"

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
	for (struct child child = { 0 }; die_next_child(parent, &child.die);) {
		child.offset = dwarf_dieoffset(&child.die);
		g_array_append_val(children, child);
	}
	g_hash_table_insert(family, parent->addr, children);
	return children;
}

bool die_move_to_parent(GHashTable *family, Dwarf_Die *die)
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

Dwarf_Die die_declaration(Dwarf_Die die)
{
	for (int left = MAX_ORIGINS; left && die_move_to_origin(&die);)
		left--;
	return die;
}

bool die_unit_has_types(GHashTable *family, Dwarf_Die *die)
{
	Dwarf_Die unit;
	if (!dwarf_diecu(die, &unit, NULL, NULL))
		return false;
	const GArray *children = children_of(family, &unit);
	for (size_t i = 0; i < children->len; i++) {
		Dwarf_Die *child = &g_array_index(children, struct child, i).die;
		int tag = dwarf_tag(child);
		if (tag == DW_TAG_base_type || tag == DW_TAG_pointer_type ||
		    dwarf_hasattr(child, DW_AT_type))
			return true;
	}
	return false;
}
