// The code symbols of a listing in the form of /proc/kallsyms, System.map or `nm`.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** The strings are not terminated, and last as long as the listing. */
struct kernel_symbol {
	uint64_t address;
	uint64_t size; // up to the next symbol; UINT64_MAX for the last
	const char *name, *module;
	size_t name_size, module_size; // the module's is 0 for the kernel itself
};

struct kallsyms;

/** Keeps a reference to @text. Lines of another form, and hidden addresses, are skipped. */
struct kallsyms *kallsyms_parse(GBytes *text);
void kallsyms_free(struct kallsyms *kallsyms);

// @kallsyms may be NULL.

/** Finds the nearest symbol at or before @address, if that is one of code. */
bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol);

/** The address of the kernel's own symbol @name, or 0. */
uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name);
