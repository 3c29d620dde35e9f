// GNAT's and OCaml's symbols could all be C's. So one is demangled only if other symbols of its
// file show that it belongs to a unit in that language.
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct dialects {
	bool has_gnat;
	GHashTable *ada_roots;	   // the first parts of the names of what may be Ada units
	GHashTable *ocaml_modules; // as they are in symbols: "camlStdlib__List"
};

void dialects_init(struct dialects *dialects);
void dialects_clear(struct dialects *dialects);

/** Takes note of any row of a symbol table. */
void dialects_observe(struct dialects *dialects, const GElf_Sym *row, const char *name);

/** Like symbol_demangle(), for these languages too. */
char *dialects_demangle(const struct dialects *dialects, const char *symbol);
