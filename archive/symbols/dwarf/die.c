#include "archive/symbols/dwarf/die.h"

#include <dwarf.h>

#include "base/sorted.h"

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute storage;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(die, attribute, &storage), &value) ? otherwise : value;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute storage;
	return dwarf_formstring(dwarf_attr(die, attribute, &storage));
}

bool die_is_by_gcc(Dwarf_Die *unit)
{
	return g_str_has_prefix(die_string(unit, DW_AT_producer) ?: "", "GNU ");
}

// libdw 0.188 looks for the target of DWARF 5's forms in the wrong file.
static Dwarf_Die *find_in_supplement(Dwarf_Attribute *reference, Dwarf_Die *storage)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(reference->cu);
	unsigned size = dwarf_whatform(reference) == DW_FORM_ref_sup4 ? 4 : 8;
	struct cursor in = cursor_over(reference->valp, size);
	in.big_endian = elf_getident(dwarf_getelf(dwarf), NULL)[EI_DATA] == ELFDATA2MSB;
	return dwarf_offdie(dwarf_getalt(dwarf), cursor_word(&in, size), storage);
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute reference;
	if (!dwarf_attr(die, attribute, &reference))
		return false;
	unsigned form = dwarf_whatform(&reference);
	Dwarf_Die found;
	if (form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8
		    ? !find_in_supplement(&reference, &found)
		    : !dwarf_formref_die(&reference, &found))
		return false;
	*target = found;
	return true;
}

bool die_move_to_origin(Dwarf_Die *die)
{
	return die_follow(die, DW_AT_abstract_origin, die) ||
	       die_follow(die, DW_AT_specification, die);
}

Dwarf_Attribute *die_inherited(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *storage)
{
	Dwarf_Die origin = *die;
	for (int i = 0; !dwarf_attr(&origin, attribute, storage); i++)
		if (i == MAX_ORIGINS || !die_move_to_origin(&origin))
			return NULL;
	return storage;
}

const char *die_inherited_string(Dwarf_Die *die, unsigned attribute)
{
	return dwarf_formstring(die_inherited(die, attribute, &(Dwarf_Attribute){ 0 }));
}

bool die_has_inherited(Dwarf_Die *die, unsigned attribute)
{
	return die_inherited(die, attribute, &(Dwarf_Attribute){ 0 });
}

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
