// Shows libdw a chosen set of sections instead of a file. So it expands nothing, learns of no other
// file to open, and can read a split unit; and the bytes are shared by threads, each with a view.
//
// A view is a well-formed ELF image for elf_memory(): headers, written in the headroom of the
// buffer that holds the sections, and then that buffer. Nothing of libelf's or libdw's is patched.
#pragma once

#include <elfutils/libdw.h>

#include "archive/elf/image.h"

/** The sections that names and lines need. */
enum debug_section {
	DEBUG_INFO,
	DEBUG_LINE,
	DEBUG_STR,
	DEBUG_ABBREV,
	DEBUG_RNGLISTS,
	DEBUG_RANGES,
	DEBUG_ADDR,
	DEBUG_STR_OFFSETS,
	DEBUG_LINE_STR,
	DEBUG_ARANGES,
	NR_DEBUG_SECTIONS,
	DEBUG_FRAME = NR_DEBUG_SECTIONS, // for unwinding alone
};

struct debug_sections {
	struct cursor of[DEBUG_FRAME + 1]; // all zero if absent
	bool big_endian;
	bool is_32_bit; // this and the machine matter to DEBUG_FRAME alone
	uint16_t machine;
	uint8_t *buffer; // from elf_buffer_new(), and holds them all
	size_t size;
};

/** The section of @image that holds @which, or NULL. @suffix is "" or ".dwo". */
struct elf_section *debug_section_find(const struct elf_image *image, enum debug_section which,
				       const char *suffix);

/** The room that the sections of @image take when they are expanded. */
size_t debug_sections_size(const struct elf_image *image, const char *suffix);

/** Has the sections of @image go to @place when they are read. Returns the end of their room. */
uint8_t *debug_sections_place(const struct elf_image *image, const char *suffix, uint8_t *place);

/**
 * Sets the buffer of @sections to that of @image, if its sections can be used where they are.
 * Otherwise, or if @image is NULL, it makes one for them, and returns that for the caller to free.
 */
uint8_t *debug_sections_prepare(struct debug_sections *sections, const struct elf_image *image);

/**
 * Expands and relocates the sections of @image, which have their places in the buffer of @sections.
 * Returns false if one is damaged.
 */
bool debug_sections_read(struct debug_sections *sections, const struct elf_image *image,
			 const char *suffix);

struct dwarf_view {
	Dwarf *dwarf; // NULL if libdw refuses the sections
	struct debug_sections sections;

	// Private.
	Elf *elf;
};

/** Each @thread of parallel_for() may have one view of a buffer open at a time. */
void dwarf_view_open(struct dwarf_view *view, const struct debug_sections *sections,
		     unsigned thread);
void dwarf_view_close(struct dwarf_view *view);
typedef struct dwarf_view DwarfView;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DwarfView, dwarf_view_close)
