#include "archive/symbols/dwarf/call_sites.h"

#include <dwarf.h>

#include "archive/symbols/dwarf/die.h"
#include "archive/symbols/dwarf/units.h"
#include "base/sorted.h"

static bool lists_all_tail_calls(Dwarf_Die *function)
{
	return dwarf_hasattr(function, DW_AT_call_all_calls) ||
	       dwarf_hasattr(function, DW_AT_call_all_tail_calls) ||
	       dwarf_hasattr(function, DW_AT_GNU_all_call_sites) ||
	       dwarf_hasattr(function, DW_AT_GNU_all_tail_call_sites);
}

/** An address within the jump of a call site, or 0. */
static uint64_t address_of(Dwarf_Die *site)
{
	Dwarf_Attribute storage;
	Dwarf_Addr address;
	if (dwarf_formaddr(dwarf_attr(site, DW_AT_call_pc, &storage), &address) == 0)
		return address;
	bool is_known = dwarf_formaddr(dwarf_attr(site, DW_AT_call_return_pc, &storage)
					       ?: dwarf_attr(site, DW_AT_low_pc, &storage),
				       &address) == 0;
	return is_known ? address - 1 : 0;
}

/** Returns the addresses of a function's tail calls, ascending; NULL unless all are known. */
static GArray *list_tail_calls(Dwarf_Die *function)
{
	if (!lists_all_tail_calls(function))
		return NULL;
	g_autoptr(GArray) calls = g_array_new(false, false, sizeof(uint64_t));
	g_autoptr(GArray) parents = g_array_new(false, false, sizeof(Dwarf_Die));
	g_array_append_val(parents, *function);
	while (parents->len) {
		Dwarf_Die parent = g_array_index(parents, Dwarf_Die, --parents->len);
		for (Dwarf_Die die = { 0 }; die_next_child(&parent, &die);) {
			int tag = dwarf_tag(&die);
			if (tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site) {
				if (tag != DW_TAG_subprogram && dwarf_haschildren(&die) > 0)
					g_array_append_val(parents, die);
			} else if (dwarf_hasattr(&die, DW_AT_call_tail_call) ||
				   dwarf_hasattr(&die, DW_AT_GNU_tail_call)) {
				uint64_t address = address_of(&die);
				if (!address)
					return NULL;
				g_array_append_val(calls, address);
			}
		}
	}
	g_array_sort(calls, sorted_compare);
	return g_steal_pointer(&calls);
}

static bool is_listed(const GArray *calls, const struct jump_edge *jump)
{
	const uint64_t *all = (const void *)calls->data;
	size_t at = sorted_find(all, calls->len, jump->address);
	return at < calls->len && all[at] < jump->after;
}

struct marking {
	const GPtrArray *jumps;
	const void *function; // the address of the DIE of the last jump's
	GArray *calls;	      // its tail calls, or NULL
};

static void mark(size_t index, Dwarf_Die *unit, Dwarf_Die *function, void *user)
{
	struct marking *marking = user;
	if (!function)
		return;
	if (function->addr != marking->function) {
		g_clear_pointer(&marking->calls, g_array_unref);
		marking->calls = list_tail_calls(function);
		marking->function = function->addr;
	}
	struct jump_edge *jump = marking->jumps->pdata[index];
	// clang leaves out a call through a table, and still says that it has listed all.
	jump->is_switch = marking->calls && (jump->is_by_register || die_is_by_gcc(unit)) &&
			  !is_listed(marking->calls, jump);
}

void call_sites_mark_switches(const struct debuginfo *debuginfo, Dwarf *dwarf,
			      const GPtrArray *jumps)
{
	g_autofree uint64_t *addresses = g_new(uint64_t, jumps->len);
	for (size_t i = 0; i < jumps->len; i++)
		addresses[i] = ((struct jump_edge *)jumps->pdata[i])->address;
	struct marking marking = { jumps };
	units_visit_functions(debuginfo, dwarf, addresses, jumps->len, mark, &marking);
	g_clear_pointer(&marking.calls, g_array_unref);
}
