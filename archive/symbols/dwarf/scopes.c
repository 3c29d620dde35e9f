#include "archive/symbols/dwarf/scopes.h"

#include <dwarf.h>

#include "base/sorted.h"

bool range_reader_next(struct range_reader *reader)
{
	while ((reader->position = dwarf_ranges(reader->die, reader->position, &reader->base,
						&reader->start, &reader->end)) > 0) {
		// libdw has not seen the skeleton, so it began the list with a base of 0.
		if (reader->split_base && !reader->base &&
		    dwarf_hasattr(reader->die, DW_AT_ranges)) {
			reader->base = reader->split_base;
			reader->start += reader->base;
			reader->end += reader->base;
		}
		if (elf_image_code_at(reader->image, reader->start))
			return true;
	}
	return false;
}

struct walk {
	struct range_reader ranges; // the pattern for each DIE's
	const uint64_t *addresses;
	uint32_t *innermost;
	size_t count, nr_unclaimed;
	GArray *scopes;
	bool thorough; // look inside types and other functions as well
};

/** A DIE that is yet to be visited, as are its later siblings. */
struct step {
	Dwarf_Die die;
	uint32_t scope, depth;
};

/** Gives @die the addresses in its ranges that are within @parent. Returns its scope, or 0. */
static uint32_t claim(struct walk *walk, Dwarf_Die *die, uint32_t parent)
{
	uint32_t scope = walk->scopes->len;
	bool claimed = false;
	struct range_reader ranges = walk->ranges;
	for (ranges.die = die; range_reader_next(&ranges);) {
		for (size_t i = sorted_find(walk->addresses, walk->count, ranges.start);
		     i < walk->count && walk->addresses[i] < ranges.end; i++) {
			// Scopes are numbered in the order of the walk, so those after @parent are
			// inside it. Of functions that were folded into one, the first is taken.
			if (parent ? walk->innermost[i] < parent : walk->innermost[i] != 0)
				continue;
			walk->nr_unclaimed -= !parent;
			walk->innermost[i] = scope;
			claimed = true;
		}
	}
	if (!claimed)
		return 0;
	g_array_append_vals(walk->scopes, &(struct scope){ *die, parent }, 1);
	return scope;
}

/** Returns whether the children of step->die matter, having made @step the context for them. */
static bool visit(struct walk *walk, struct step *step)
{
	switch (dwarf_tag(&step->die)) {
	case DW_TAG_subprogram:
		if (step->scope && !walk->thorough)
			return false;
		step->scope = claim(walk, &step->die, 0);
		step->depth = 1;
		return step->scope || walk->thorough;
	case DW_TAG_inlined_subroutine:
		step->scope = step->scope && ++step->depth <= LIMIT_INLINE_DEPTH
				      ? claim(walk, &step->die, step->scope)
				      : 0;
		return step->scope || walk->thorough;
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return true;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_interface_type:
		return walk->thorough;
	default:
		return false;
	}
}

static void walk_unit(struct walk *walk, Dwarf_Die *unit)
{
	g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct step));
	struct step step = { 0 };
	bool more = dwarf_child(unit, &step.die) == 0;
	while (more && (walk->nr_unclaimed || stack->len)) {
		struct step inner = step;
		if (visit(walk, &inner) && dwarf_child(&step.die, &inner.die) == 0) {
			g_array_append_val(stack, step);
			step = inner;
			continue;
		}
		while (!(more = dwarf_siblingof(&step.die, &step.die) == 0) && stack->len) {
			step = g_array_index(stack, struct step, stack->len - 1);
			g_array_set_size(stack, stack->len - 1);
		}
	}
}

GArray *scopes_find(Dwarf_Die *unit, const struct elf_image *image, uint64_t split_base,
		    const uint64_t *addresses, size_t count, uint32_t *innermost)
{
	struct walk walk = { { .image = image, .split_base = split_base },
			     addresses,
			     innermost,
			     .count = count,
			     .nr_unclaimed = count };
	walk.scopes = g_array_set_size(g_array_new(false, true, sizeof(struct scope)), 1);
	walk_unit(&walk, unit);
	// Lambdas, nested functions and some methods are defined inside other DIEs.
	walk.thorough = true;
	walk_unit(&walk, unit);
	return walk.scopes;
}
