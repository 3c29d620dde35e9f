// Reads the sections of an ELF file through a small window, so that their size does not matter.
#pragma once

#include <gelf.h>

#include "base/cursor.h"

#ifndef ELFCOMPRESS_ZSTD // as in glibc 2.36
#define ELFCOMPRESS_ZSTD 2
#endif

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/** Opens @fd for reading by pread(). Returns NULL if it is not ELF. */
Elf *elf_open(int fd);

#define ELF_MAX_SEGMENTS 64 // that a search looks at

/** Finds the first segment of @type. @elf may be NULL. */
bool elf_find_segment(Elf *elf, uint32_t type, GElf_Phdr *segment);

/** Finds where in the file the @size bytes are that are loaded at @address. */
bool elf_find_offset(Elf *elf, uint64_t address, uint64_t size, uint64_t *offset);

/** Likewise for one byte, which must be loaded as code. */
bool elf_find_code_offset(Elf *elf, uint64_t address, uint64_t *offset);

/** Fills @header and returns the section's name, which is "" if it has none. */
const char *elf_section_describe(Elf *elf, Elf_Scn *scn, GElf_Shdr *header);

/** Whether @name is @wanted, such as ".debug_info", or its older compressed form. */
bool elf_section_is(const char *name, const char *wanted);

/** The next section after @after (NULL for the first) that is called @name and has bytes. */
Elf_Scn *elf_section_find(Elf *elf, const char *name, Elf_Scn *after);

/** Whether a section is compressed, in the standard's form or in GNU's older one. */
bool elf_section_is_compressed(const char *name, const GElf_Shdr *header);

/** What the start of a compressed section says. */
struct packing {
	uint64_t size, limit; // expanded, and the most that is allowed
	uint32_t method, start;
	bool is_usable; // it is of a known method, and within the limit
};

/** @in is the section, or its first bytes. */
struct packing elf_section_packing(Elf *elf, const GElf_Shdr *header, struct cursor in);

/** Expands the section @in to the packing->size bytes at @out. Fails if it is not usable. */
bool elf_section_expand(const struct packing *packing, struct cursor in, void *out);

#define SECTION_VIEW_SIZE 8192

struct section {
	uint64_t size; // expanded

	// Private.
	int fd;
	const char *memory;
	char *expanded;
	uint64_t start, window_start;
	size_t window_size, scratch_size;
	bool big_endian;
	uint8_t window[2 * SECTION_VIEW_SIZE];
};

/**
 * Opens @scn of the file @fd. A compressed section is expanded into a scratch file. One that is
 * NULL, damaged or past the limits reads as empty. If @fd is -1, @elf is in memory, and so is what
 * is expanded.
 */
struct section *section_open(Elf *elf, int fd, Elf_Scn *scn);
void section_free(struct section *section);
typedef struct section Section;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Section, section_free)

/** At least SECTION_VIEW_SIZE bytes from @offset, or all that are left. Valid until the next. */
struct cursor section_view(struct section *section, uint64_t offset);
