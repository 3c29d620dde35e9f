#include "archive/symbols/dwarf/units.h"

#include <dwarf.h>

#include "archive/symbols/dwarf/scopes.h"
#include "base/hash.h"
#include "base/sorted.h"

struct sharing {
	Dwarf *dwarf;
	const struct elf_image *image;
	const uint64_t *addresses;
	size_t count;
	Dwarf_Off *owners; // by address; 0 for none
	bool some_unit_lacks_ranges;
};

static void claim_by_ranges(struct sharing *sharing, Dwarf_Die *unit)
{
	if (!dwarf_hasattr(unit, DW_AT_high_pc) && !dwarf_hasattr(unit, DW_AT_ranges))
		sharing->some_unit_lacks_ranges = true;
	for (struct range_reader ranges = { unit, sharing->image }; range_reader_next(&ranges);)
		for (size_t i = sorted_find(sharing->addresses, sharing->count, ranges.start);
		     i < sharing->count && sharing->addresses[i] < ranges.end; i++)
			sharing->owners[i] = sharing->owners[i] ?: dwarf_dieoffset(unit);
}

// Strict DWARF 2 cannot give a unit several ranges, except in .debug_aranges.
static void claim_by_index(struct sharing *sharing)
{
	Dwarf_Aranges *index;
	if (dwarf_getaranges(sharing->dwarf, &index, NULL) != 0)
		return;
	for (size_t i = 0; i < sharing->count; i++) {
		Dwarf_Addr start;
		Dwarf_Off unit;
		if (!sharing->owners[i] &&
		    dwarf_getarangeinfo(dwarf_getarange_addr(index, sharing->addresses[i]), &start,
					NULL, &unit) == 0 &&
		    elf_image_code_at(sharing->image, start))
			sharing->owners[i] = unit;
	}
}

static void unit_share_clear(void *data)
{
	struct unit_share *share = data;
	g_array_unref(share->addresses);
	g_array_unref(share->members);
}

static GArray *group_by_owner(const struct sharing *sharing)
{
	GArray *shares = g_array_new(false, false, sizeof(struct unit_share));
	g_array_set_clear_func(shares, unit_share_clear);
	g_autoptr(GHashTable) numbers = g_hash_table_new(hash_int64, g_int64_equal); // from 1
	for (uint32_t i = 0; i < sharing->count; i++) {
		Dwarf_Off *owner = &sharing->owners[i];
		unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, owner));
		if (!number) {
			Dwarf_Die unit;
			if (!*owner || !dwarf_offdie(sharing->dwarf, *owner, &unit))
				continue;
			struct unit_share share = { *owner, unit_is_skeleton(&unit),
						    g_array_new(false, false, sizeof(uint64_t)),
						    g_array_new(false, false, sizeof(uint32_t)) };
			number = g_array_append_val(shares, share)->len;
			g_hash_table_insert(numbers, owner, GUINT_TO_POINTER(number));
		}
		struct unit_share *share = &g_array_index(shares, struct unit_share, number - 1);
		g_array_append_vals(share->addresses, &sharing->addresses[i], 1);
		g_array_append_val(share->members, i);
	}
	return shares;
}

GArray *units_share_out(Dwarf *dwarf, const struct elf_image *image, const uint64_t *addresses,
			size_t count, struct feedback *notes)
{
	g_autofree Dwarf_Off *owners = g_new0(Dwarf_Off, count);
	struct sharing sharing = { dwarf, image, addresses, count, owners };
	Dwarf_CU *cu = NULL;
	Dwarf_Die unit;
	int status;
	bool understood = true;
	while ((status = dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL)) == 0) {
		int tag = unit.addr ? dwarf_tag(&unit) : 0;
		understood &= tag != 0;
		if (tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit)
			claim_by_ranges(&sharing, &unit);
	}
	if (status < 0 || !understood)
		feedback_note(notes, "some of its DWARF is damaged or of an unknown version, so "
				     "lines and inlined functions may be missing");
	if (sharing.some_unit_lacks_ranges)
		claim_by_index(&sharing);
	return group_by_owner(&sharing);
}

void units_visit_functions(const struct debuginfo *debuginfo, Dwarf *dwarf,
			   const uint64_t *addresses, size_t count, function_visit_fn visit,
			   void *user)
{
	if (!count)
		return;
	g_autoptr(GArray) shares = units_share_out(dwarf, debuginfo->image, addresses, count, NULL);
	for (size_t i = 0; i < shares->len; i++) {
		const struct unit_share *share = &g_array_index(shares, struct unit_share, i);
		g_auto(DwarfView) split = { 0 };
		Dwarf_Addr split_base;
		Dwarf_Die unit;
		if (!dwarf_offdie(dwarf, share->offset, &unit) ||
		    !split_unit_enter(debuginfo->split, &unit, 0, &split, &split_base))
			continue;
		g_autofree uint32_t *innermost = g_new0(uint32_t, share->members->len);
		g_autoptr(GArray) found = scopes_find(&unit, debuginfo->image, split_base,
						      (const uint64_t *)share->addresses->data,
						      share->members->len, innermost);
		struct scope *scopes = (struct scope *)found->data;
		for (size_t j = 0; j < share->members->len; j++) {
			uint32_t function = innermost[j];
			while (scopes[function].parent)
				function = scopes[function].parent;
			visit(g_array_index(share->members, uint32_t, j), &unit,
			      function ? &scopes[function].die : NULL, user);
		}
	}
}
