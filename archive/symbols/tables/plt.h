// Finds the stubs through which code calls other libraries. They have no symbols, and each linker
// orders them in its own way, so each is decoded to see which slot of the GOT it jumps through.
#pragma once

#include "archive/elf/image.h"

struct plt_stub {
	uint64_t address, size;
	const char *target; // or NULL, if the target is returned by the function at @chooser
	uint64_t chooser;
};

struct got_slot {
	uint64_t address;
	const char *target; // or NULL
	uint64_t addend;
	uint32_t type; // of its relocation
};

/** Returns a struct got_slot for each that the loader fills, ascending. */
GArray *plt_read_slots(const struct elf_image *binary);

/** Returns an array of struct plt_stub. It knows x86, arm64 and s390x. */
GArray *plt_find_stubs(const struct elf_image *binary);
