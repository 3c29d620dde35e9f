// A stored ELF file, read whole into a sandbox's memory.
#pragma once

#include <gelf.h>

#include "archive/elf/identity.h"
#include "base/cursor.h"
#include "base/limits.h"

/** Where a module's .text is taken to be. Its other sections, at 0, then match no address. */
#define RELOCATABLE_TEXT_ADDRESS 0x40000000

/** The bytes before a buffer, in which dwarf_view.c writes ELF headers. */
#define ELF_BUFFER_HEADROOM (12 * KIB)

struct elf_section {
	const char *name;
	GElf_Shdr header;
	Elf_Scn *scn;

	// Private: where the contents are kept, if not in the file.
	uint8_t *place;
	size_t size;
	bool is_in_place, owns_place;
};

struct elf_image {
	uint32_t blob; // or 0
	uint8_t *bytes;
	size_t size;
	Elf *elf;
	struct elf_identity *identity;
	struct elf_section *sections; // by index
	size_t nr_sections;
	GArray *code; // of struct code_range, ascending
};

struct code_range {
	uint64_t start, end;
};

/** Returns room for a file or section of @size bytes, with headroom before it and NULs after. */
uint8_t *elf_buffer_new(uint64_t size);
void elf_buffer_free(uint8_t *buffer);

/** Takes @bytes, from elf_buffer_new(). Returns NULL with @error set if they are no ELF file. */
struct elf_image *elf_image_new(uint8_t *bytes, size_t size, GError **error);

void elf_image_free(struct elf_image *image);
typedef struct elf_image ElfImage;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfImage, elf_image_free)

/** The last section called @name, or NULL. @image may be NULL. */
struct elf_section *elf_image_section(const struct elf_image *image, const char *name);

/** The bytes of @section as the file has them: none if it is NULL, or is not in the file. */
struct cursor elf_image_raw(const struct elf_image *image, const struct elf_section *section);

/** The bytes from @address to the end of its segment, or of a module's .text; or none. */
struct cursor elf_image_bytes_at(const struct elf_image *image, uint64_t address);

/**
 * The bytes of @section, expanded if they are compressed; a failed cursor if they are damaged.
 * Threads may ask for different sections at once.
 */
struct cursor elf_image_contents(const struct elf_image *image, struct elf_section *section);

/** The room that the contents of @section, which may be NULL, will take. */
size_t elf_image_contents_size(const struct elf_image *image, const struct elf_section *section);

/**
 * Has elf_image_contents() put the contents of @section at @place, which is the caller's, and give
 * up the file's copy. Returns the end of the room that they take.
 */
uint8_t *elf_image_place_contents(const struct elf_image *image, struct elf_section *section,
				  uint8_t *place);

/** The executable section that holds @address, or NULL. */
const struct code_range *elf_image_code_at(const struct elf_image *image, uint64_t address);

/** The file that .gnu_debugdata holds. NULL if there is none, or with @error set. */
struct elf_image *elf_image_mini_debuginfo(const struct elf_image *image, GError **error);
