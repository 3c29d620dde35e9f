// The attributes and relatives of a DIE.
#pragma once

#include "archive/elf/dwarf_view.h"

#define MAX_ORIGINS 16 // references from a copy of a function to its declaration

/** An attribute of @die itself as a number, or @otherwise. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);

/** An attribute of @die itself as a string, or NULL. */
const char *die_string(Dwarf_Die *die, unsigned attribute);

/** Whether GCC wrote @unit. */
bool die_is_by_gcc(Dwarf_Die *unit);

/** Sets @target to the DIE that an attribute of @die refers to. They may be the same. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

/** Moves @die from a copy to its original, or from a definition to its declaration. */
bool die_move_to_origin(Dwarf_Die *die);

/** An attribute of @die or of its origins, placed in @storage; or NULL. */
Dwarf_Attribute *die_inherited(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *storage);
const char *die_inherited_string(Dwarf_Die *die, unsigned attribute);
bool die_has_inherited(Dwarf_Die *die, unsigned attribute);

/** Moves @child, which starts as zero, to the next child of @parent. False after the last. */
static inline bool die_next_child(Dwarf_Die *parent, Dwarf_Die *child)
{
	return (child->addr ? dwarf_siblingof(child, child) : dwarf_child(parent, child)) == 0;
}

GHashTable *die_family_new(void);

/** Moves @die to its parent. Returns false if that is the unit. */
bool die_move_to_parent(GHashTable *family, Dwarf_Die *die);

/** The first of the DIEs that stand for the same thing as @die. */
Dwarf_Die die_declaration(Dwarf_Die die);

/** Whether the unit of @die describes types and parameters, which -g1 leaves out. */
bool die_unit_has_types(GHashTable *family, Dwarf_Die *die);
