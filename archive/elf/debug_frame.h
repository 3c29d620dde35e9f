// A file's .debug_frame, opened alone. libdw would read and inflate all its other DWARF too.
#pragma once

#include <elfutils/libdw.h>

#define LIMIT_CFI_SIZE (256 * MIB) // .eh_frame or .debug_frame, inflated

struct debug_frame;

/** Copies the section out of @elf. Returns NULL if there is none that can be used. */
struct debug_frame *debug_frame_read(Elf *elf);
void debug_frame_free(struct debug_frame *frame);

/** Returns NULL if @frame is NULL. */
Dwarf_CFI *debug_frame_cfi(const struct debug_frame *frame);
