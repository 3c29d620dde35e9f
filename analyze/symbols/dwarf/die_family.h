// Finds a DIE's relatives. libdw does not remember where DIEs lie in their trees.
#pragma once

#include "archive/elf/dwarf_view.h"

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
