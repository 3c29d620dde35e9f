// The two ends of split DWARF: the skeleton units that name .dwo files, and the IDs in those files.
// libdw would load every section whole, and open the files by itself, so the few headers that
// matter are read here.
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdint.h>

#define SPLIT_UNITS_LIMIT 1000000 // the arrays below end there

struct skeleton {
	uint64_t id;
	char *name;   // of the .dwo file; "" if unknown
	char *folder; // where the compiler ran; "" if unknown
};

/** Returns the skeleton units of the ELF file @fd: an array, maybe empty, of struct skeleton. */
GArray *split_dwarf_skeletons(int fd);

/** Returns the IDs of the units in the .dwo or .dwp file @fd: an array of uint64_t. */
GArray *split_dwarf_ids(int fd);

/** The same two for an open @elf. If it is in memory, @fd is -1, and they make no system call. */
GArray *split_dwarf_skeletons_of(Elf *elf, int fd);
GArray *split_dwarf_ids_of(Elf *elf, int fd);

/** Returns an empty array of struct skeleton, which owns their strings. */
GArray *skeleton_array_new(void);

/** Returns where the compiler wrote the .dwo file. The caller frees it. */
char *skeleton_path(const struct skeleton *skeleton);
