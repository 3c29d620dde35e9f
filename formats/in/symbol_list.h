// Functions by address, from an `nm` or kallsyms listing or from an ELF symbol table.
#pragma once

#include "archive/input.h"

struct listed_symbol {
	uint64_t address;
	uint64_t end; // where the next symbol starts
	const char *name;
	int rank; // among the names of one address, the highest is kept
};

struct symbol_list {
	GArray *symbols;       // of struct listed_symbol, by address
	uint64_t text_end;     // the linker's `etext`, or 0
	uint64_t kernel_start; // the kernel's `_stext`, or 0

	// Private.
	GStringChunk *names;
};

/** Returns an empty list, for a reader that fills it itself. */
struct symbol_list *symbol_list_new(void);

/** Reads lines of "ADDRESS TYPE NAME" or "ADDRESS SIZE TYPE NAME". The list may be empty. */
struct symbol_list *symbol_list_read(const struct input *listing, GError **error);

/** The list is empty if the file is stripped. */
struct symbol_list *symbol_list_from_elf(int fd);

void symbol_list_free(struct symbol_list *list);
typedef struct symbol_list SymbolList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolList, symbol_list_free)

/** The function that holds @address, or NULL. @list may be NULL. */
const struct listed_symbol *symbol_list_find(const struct symbol_list *list, uint64_t address);
