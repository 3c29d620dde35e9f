// A symbol without type and size may as well be a function, so it takes evidence to drop one.
#include "archive/symbols/tables/labels.h"

#include "archive/symbols/tables/bounds.h"
#include "archive/symbols/tables/sweep.h"
#include "base/sorted.h"

#define MAX_SWEEP (4 * MIB)

enum trait {
	TRAIT_FALLEN_INTO = 1 << 0,
	TRAIT_JUMPED_TO = 1 << 1,
	TRAIT_CALLED = 1 << 2,
};

/** A symbol without a size, and those after it that may be its labels. */
struct run {
	const struct elf_symbol *symbols;
	size_t count;
	uint8_t *traits;
};

static bool may_be_label(const struct elf_symbol *symbol)
{
	return !symbol->size && symbol->type == STT_NOTYPE;
}

static void mark(const struct run *run, uint64_t address, enum trait trait)
{
	for (size_t i = sorted_find(run->symbols, run->count, address);
	     i < run->count && run->symbols[i].address == address; i++)
		run->traits[i] |= trait;
}

static void find_traits(const struct run *run, const struct elf_image *binary, uint64_t limit)
{
	limit = MIN(limit, run->symbols->address + MAX_SWEEP);
	for (size_t i = 0; i < run->count; i++) {
		uint64_t end = i + 1 < run->count ? run->symbols[i + 1].address : limit;
		struct sweep sweep = { binary, run->symbols[i].address, MIN(end, limit) };
		while (sweep_next(&sweep)) {
			enum flow flow = sweep.instruction.flow;
			if (flow == FLOW_CALL || flow == FLOW_JUMP || flow == FLOW_BRANCH)
				mark(run, sweep.instruction.target,
				     flow == FLOW_CALL ? TRAIT_CALLED : TRAIT_JUMPED_TO);
		}
		if (sweep.next == end &&
		    (sweep.falls_through || instruction_is_call(&sweep.instruction)))
			mark(run, end, TRAIT_FALLEN_INTO);
	}
}

static bool is_label(const struct elf_symbols *table, const struct elf_symbol *function,
		     const struct elf_symbol *symbol, unsigned traits)
{
	// NASM spells a local label so.
	if (g_str_has_prefix(symbol->name, function->name) &&
	    symbol->name[strlen(function->name)] == '.')
		return true;
	if (traits & TRAIT_CALLED)
		return false;
	const struct code_range *rules = bounds_at(table->bounds, symbol->address);
	if (rules && rules->start == symbol->address)
		return false;
	if (rules && rules->start <= function->address &&
	    (symbol->binding == STB_LOCAL || function->type == STT_FUNC))
		return true;
	return symbol->binding == STB_LOCAL && traits;
}

/** Appends to @kept those of @run that are functions. */
static void sift(const struct elf_symbols *table, const struct run *run, GArray *kept)
{
	const struct elf_symbol *function = run->symbols;
	for (size_t i = 0; i < run->count; i++) {
		const struct elf_symbol *symbol = &run->symbols[i];
		if (symbol->address != function->address) {
			if (is_label(table, function, symbol, run->traits[i]))
				continue;
			function = symbol;
		}
		g_array_append_vals(kept, symbol, 1);
	}
}

void labels_drop(struct elf_symbols *table, const struct elf_image *binary)
{
	const struct elf_symbol *symbols = (const void *)table->symbols->data;
	size_t count = table->symbols->len;
	GArray *kept = g_array_sized_new(false, false, sizeof(*symbols), count);
	for (size_t first = 0, end; first < count; first = end) {
		const struct elf_symbol *head = &symbols[first];
		const struct code_range *section =
			binary && !head->size ? elf_image_code_at(binary, head->address) : NULL;
		uint64_t limit = section ? section->end : UINT64_MAX;
		for (end = first + 1; end < count; end++)
			if (symbols[end].address != head->address &&
			    (head->size || head->dynamic || !may_be_label(&symbols[end]) ||
			     symbols[end].address >= limit))
				break;
		if (symbols[end - 1].address == head->address) {
			g_array_append_vals(kept, head, end - first);
			continue;
		}
		g_autofree uint8_t *traits = g_new0(uint8_t, end - first);
		struct run run = { head, end - first, traits };
		if (section)
			find_traits(&run, binary,
				    end < count ? MIN(limit, symbols[end].address) : limit);
		sift(table, &run, kept);
	}
	g_array_unref(table->symbols);
	table->symbols = kept;
}
