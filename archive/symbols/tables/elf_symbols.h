// The functions in the symbol tables of an object's files, by address.
#pragma once

#include "archive/symbols/tables/dialects.h"
#include "archive/symbols/tables/go_names.h"

struct elf_symbol {
	uint64_t address, size;
	const char *name;   // may end in a version, such as "@@GLIBC_2.34"
	const char *file;   // the source of a static function, without its folder; or NULL
	const char *home;   // what tells it from other functions of its name, or NULL
	uint32_t source;    // the same for the local symbols of one object file; 0 for others
	uint32_t enclosing; // the index, plus 1, of an earlier symbol that holds this one's start
	uint32_t ordinal;   // among the Rust closures of one name, from 1; 0 if there is only one
	uint8_t binding, type;
	bool dynamic;  // it is from .dynsym
	bool outdated; // it is an old version, kept for programs that were linked long ago
};

struct elf_symbols {
	GArray *symbols;  // of struct elf_symbol: the best of each set of aliases, ascending
	GPtrArray *files; // the names of all file symbols
	GArray *bounds;	  // see bounds.h
	struct dialects dialects;
	uint64_t kernel_start; // the address of _stext, or 0
	bool is_go;	       // so ".cold" and the like are parts of names
	struct go_names *go;   // or NULL

	// Private.
	GArray *aliases; // the rest of those sets, ascending
	GHashTable *public_names;
	GStringChunk *strings;
	struct elf_image *mini_debuginfo;
};

/** Reads .symtab, .dynsym, MiniDebugInfo and the PLT. The result must not outlast @files. */
struct elf_symbols *elf_symbols_read(const struct object_files *files);
void elf_symbols_free(struct elf_symbols *table);

/** The innermost symbol that holds @address, or NULL. */
const struct elf_symbol *elf_symbols_find(const struct elf_symbols *table, uint64_t address);

/** The other symbols with the address and size of @symbol: @count of them. */
const struct elf_symbol *elf_symbols_aliases(const struct elf_symbols *table,
					     const struct elf_symbol *symbol, size_t *count);

/** The length of @symbol's name without its version. */
size_t elf_symbol_name_length(const struct elf_symbol *symbol);

/** For a library's internal name such as __libc_malloc, the alias that callers use; or NULL. */
const struct elf_symbol *elf_symbols_public_alias(const struct elf_symbols *table,
						  const char *name);

/** Adds the source function that @symbol stands for to @names, and returns its id. */
uint32_t elf_symbol_add_function(const struct elf_symbols *table, const struct elf_symbol *symbol,
				 struct profile *names);
