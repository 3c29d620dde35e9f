// From the names in symbol tables to the names in source code.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/feedback.h"

#define DEMANGLED_MAX_LENGTH 65536
#define MANGLED_MAX_LENGTH 8192

/** What the older of Rust's manglings calls every closure. */
#define RUST_CLOSURE "{{closure}}"

/** The length of @symbol without the suffixes of compiler clones, such as ".part.0.cold". */
size_t symbol_stem_length(const char *symbol);

/** Whether @symbol begins like a mangled C++, Rust, D or gcj name, or is a Java method's. */
bool symbol_is_mangled(const char *symbol);

/**
 * Returns the name as c++filt spells it, but without return type, clone suffixes or Rust's hash,
 * which the caller frees; or NULL if @symbol is not mangled. It belongs in the sandbox.
 */
char *symbol_demangle(const char *symbol);

/** Likewise, but with return type and clone suffixes. */
char *symbol_demangle_whole(const char *symbol);

/** Likewise for a name that is known to be GNAT's. An overload has its number: "shapes.area#2". */
char *symbol_demangle_ada(const char *symbol);

/**
 * Spells each of @symbols by @spell, in a sandbox. Returns as many names, empty where @spell gave
 * NULL; or NULL, with a note.
 */
GStrv symbols_demangle(const GPtrArray *symbols, char *(*spell)(const char *symbol, void *user),
		       void *user, struct feedback *feedback);
