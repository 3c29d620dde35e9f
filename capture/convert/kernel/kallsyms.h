// The code symbols of a listing in the form of /proc/kallsyms, System.map or `nm`.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** The strings are not terminated, and last as long as the listing. */
struct kernel_symbol {
	uint64_t address;
	uint64_t size; // up to the next symbol, and 1 MiB at most
	const char *name, *module;
	size_t name_size, module_size; // the module's is 0 for the kernel itself
	bool is_generated;	       // by the kernel, which lists it as if it were in a module

	// It ends its module's listed code, and so may reach over the PLT, which has no symbols. An
	// address in it is then surely its own only if a call returns there: no stub makes one.
	bool may_hold_stubs;

	// Of another function that the compiler folded into the same code, if the size is not 0.
	const char *rival;
	size_t rival_size;
	bool has_more_rivals;
};

struct kallsyms;

/** Keeps a reference to @bytes. Lines of another form, and hidden addresses, are skipped. */
struct kallsyms *kallsyms_parse(GBytes *bytes);
void kallsyms_free(struct kallsyms *kallsyms);

// @kallsyms may be NULL.

/** Finds the symbol that holds @address, if that is one of code. */
bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol);

/** The address of the kernel's own symbol @name, or 0. */
uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name);

/** The start of the symbol @name, a module's too. Among several, that of @size. 0 if there is none.
 */
uint64_t kallsyms_start(const struct kallsyms *kallsyms, const char *name, uint64_t size);

/** A hash of where the symbols lie from @base, which tells one kernel from another. */
uint64_t kallsyms_fingerprint(const struct kallsyms *kallsyms, uint64_t base);
