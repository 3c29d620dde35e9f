#include "archive/symbols/dwarf/jumps.h"

#include <dwarf.h>

#include "archive/symbols/dwarf/die_names.h"
#include "archive/symbols/dwarf/units.h"
#include "base/hash.h"

#define MAX_SIZE 32

/** What compilers put before the jump, which leaves the arguments alone. */
static const struct idle_instruction {
	bool is_x86;
	uint8_t size;
	uint8_t bytes[5];
} idle_instructions[] = {
	{ true, 4, { 0xf3, 0x0f, 0x1e, 0xfa } },  // endbr64
	{ true, 4, { 0xf3, 0x0f, 0x1e, 0xfb } },  // endbr32
	{ true, 5, { 0xe8, 0, 0, 0, 0 } },	  // a module's call of __fentry__
	{ true, 1, { 0x90 } },			  // nop
	{ true, 1, { 0x55 } },			  // push %rbp
	{ true, 3, { 0x48, 0x89, 0xe5 } },	  // mov %rsp,%rbp
	{ true, 2, { 0x89, 0xe5 } },		  // mov %esp,%ebp
	{ true, 1, { 0x5d } },			  // pop %rbp
	{ false, 4, { 0x5f, 0x24, 0x03, 0xd5 } }, // bti c
	{ false, 4, { 0x1f, 0x20, 0x03, 0xd5 } }, // nop
};

static bool skip_idle_instruction(struct cursor *code, bool is_x86)
{
	for (size_t i = 0; i < G_N_ELEMENTS(idle_instructions); i++) {
		const struct idle_instruction *idle = &idle_instructions[i];
		if (idle->is_x86 == is_x86 && cursor_left(code) > idle->size &&
		    memcmp(code->at, idle->bytes, idle->size) == 0)
			return cursor_bytes(code, idle->size);
	}
	return false;
}

/** Sets @distance, which counts from the end of @code. */
static bool decode_jump(unsigned machine, struct cursor code, int64_t *distance)
{
	bool is_x86 = machine == EM_X86_64 || machine == EM_386;
	code.big_endian = false; // even on big-endian arm64
	while (skip_idle_instruction(&code, is_x86))
		continue;
	size_t size = cursor_left(&code);
	if (machine == EM_AARCH64 && size == 4) {
		uint32_t word = cursor_u32(&code);
		*distance = (int32_t)(word << 6) / 16 - 4;
		return word >> 26 == 5;
	}
	if (!is_x86 || (size != 5 && size != 2) || cursor_u8(&code) != (size == 5 ? 0xe9 : 0xeb))
		return false;
	*distance =
		size == 5 ? (int32_t)cursor_u32(&code) : (int32_t)(cursor_u8(&code) ^ 0x80) - 0x80;
	return true;
}

bool symbol_jump_target(const struct elf_image *code, const struct elf_symbol *symbol,
			uint64_t *target)
{
	int64_t distance;
	if (!code || symbol->size > MAX_SIZE)
		return false;
	struct cursor bytes = elf_image_bytes_at(code, symbol->address);
	if (!decode_jump(code->identity->machine, cursor_take(&bytes, symbol->size), &distance))
		return false;
	*target = symbol->address + symbol->size + distance;
	// So reads a jump in a module that the kernel has yet to relocate.
	return distance || code->identity->type != ET_REL;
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
