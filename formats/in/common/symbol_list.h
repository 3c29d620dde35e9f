// Functions by address, from an `nm` listing or from an ELF symbol table.
#pragma once

#include <libelf.h>

#include "archive/container/input.h"

struct listed_symbol {
	uint64_t address;
	uint64_t end; // where the next symbol starts
	const char *name;
	int rank; // among the names of one address, the highest is kept
};

struct symbol_list {
	GArray *symbols;   // of struct listed_symbol, by address
	uint64_t text_end; // the linker's `etext`, or 0

	// Private: what holds the names.
	GStringChunk *names;
	Elf *elf;
};

/** Reads lines of "ADDRESS TYPE NAME" or "ADDRESS SIZE TYPE NAME". The list may be empty. */
struct symbol_list *symbol_list_read(const struct input *listing, GError **error);

/** The list is empty if the file is stripped. */
struct symbol_list *symbol_list_from_elf(int fd);

/** Reads OProfile's .jo: a section for each run of code, and symbols that need have no size. */
struct symbol_list *symbol_list_from_jit_object(int fd);

void symbol_list_free(struct symbol_list *list);
typedef struct symbol_list SymbolList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolList, symbol_list_free)

/** The function that holds @address, or NULL. @list may be NULL. */
const struct listed_symbol *symbol_list_find(const struct symbol_list *list, uint64_t address);
