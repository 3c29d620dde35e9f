#include "archive/symbols/dwarf/jumps.h"

#include <dwarf.h>

#include "archive/symbols/dwarf/die_names.h"
#include "archive/symbols/dwarf/units.h"
#include "archive/symbols/tables/sweep.h"
#include "base/hash.h"

#define MAX_SIZE 32

/** Whether it is what compilers put before the jump, which leaves the arguments alone. */
static bool is_idle(const struct sweep *sweep)
{
	// push %rbp; mov %rsp,%rbp; mov %esp,%ebp; pop %rbp
	static const char *const frame_code[] = { "\x55", "\x48\x89\xe5", "\x89\xe5", "\x5d" };
	const struct instruction *instruction = &sweep->instruction;
	for (size_t i = 0; i < G_N_ELEMENTS(frame_code); i++)
		if (instruction->size == strlen(frame_code[i]) &&
		    !memcmp(sweep->bytes, frame_code[i], instruction->size))
			return true;
	// A module's call of __fentry__ has yet to be relocated.
	return instruction->is_padding || instruction->is_entry ||
	       (instruction->flow == FLOW_CALL && instruction->target == sweep->next);
}

bool symbol_jump_target(const struct elf_image *code, const struct elf_symbol *symbol,
			uint64_t *target)
{
	if (!code || symbol->size > MAX_SIZE)
		return false;
	struct sweep sweep = { code, symbol->address, symbol->address + symbol->size };
	while (sweep_next(&sweep) && is_idle(&sweep))
		continue;
	if (sweep.next != sweep.end || sweep.instruction.flow != FLOW_JUMP)
		return false;
	*target = sweep.instruction.target;
	// So reads a jump in a module that the kernel has yet to relocate.
	return *target != sweep.end || code->identity->type != ET_REL;
}

/** The function that a jump to @address leads to, directly or through the PLT; or NULL. */
static const struct elf_symbol *function_reached(const struct elf_symbols *symbols,
						 GHashTable *by_name, uint64_t address)
{
	const struct elf_symbol *symbol = elf_symbols_find(symbols, address);
	if (!symbol || !g_str_has_suffix(symbol->name, "@plt"))
		return symbol && symbol->address == address ? symbol : NULL;
	g_autofree char *name = g_strndup(symbol->name, strcspn(symbol->name, "@"));
	return g_hash_table_lookup(by_name, name);
}

/** Returns a struct jump for each function that jumps to one of @targets, ascending. */
static GArray *find_all(const struct elf_symbols *symbols, const struct elf_image *code,
			GHashTable *targets)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(hash_string, g_str_equal);
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, targets);
	for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
		const struct elf_symbol *target = key;
		if (target->binding != STB_LOCAL)
			g_hash_table_insert(by_name, (char *)target->name, key);
	}
	GArray *jumps = g_array_new(false, false, sizeof(struct jump));
	for (size_t i = 0; i < symbols->symbols->len; i++) {
		struct jump jump = { &g_array_index(symbols->symbols, struct elf_symbol, i) };
		uint64_t address;
		// The thunks of C++ are ways into the function that they jump to.
		if (!symbol_jump_target(code, jump.from, &address) ||
		    g_str_has_prefix(jump.from->name, "_ZT"))
			continue;
		jump.to = function_reached(symbols, by_name, address);
		if (g_hash_table_contains(targets, jump.to))
			g_array_append_val(jumps, jump);
	}
	return jumps;
}

static void judge(size_t index, Dwarf_Die *unit, Dwarf_Die *function, void *jumps)
{
	// Other compilers may leave out of DWARF a function that they did not fold.
	((struct jump *)jumps)[index].is_folded =
		!function && die_is_by_gcc(unit) && die_language(unit) != DW_LANG_Mips_Assembler;
}

GArray *jumps_find(const struct debuginfo *debuginfo, Dwarf *dwarf, const struct elf_image *code,
		   GHashTable *targets)
{
	GArray *jumps = find_all(debuginfo->symbols, code, targets);
	g_autofree uint64_t *addresses = g_new(uint64_t, jumps->len);
	for (size_t i = 0; i < jumps->len; i++)
		addresses[i] = g_array_index(jumps, struct jump, i).from->address;
	units_visit_functions(debuginfo, dwarf, addresses, jumps->len, judge, jumps->data);
	return jumps;
}
