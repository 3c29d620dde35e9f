// What an ELF file says about itself. Files of any class and byte order are read, never mapped,
// so one that is cut short meanwhile cannot fault the reader. Safe to use from several threads.
#pragma once

#include <libelf.h>

#include "archive/model/profile.h"
#include "base/cursor.h"

enum elf_content {
	ELF_HAS_CODE = 1 << 0,		 // its instructions, which a separate debug file lacks
	ELF_HAS_DYNSYM = 1 << 1,	 // exported symbols
	ELF_HAS_MINI_DEBUGINFO = 1 << 2, // .gnu_debugdata
	ELF_HAS_SYMTAB = 1 << 3,
	ELF_HAS_DWARF = 1 << 4,
	ELF_HAS_DEBUG_FRAME = 1 << 5,
	ELF_IS_DWO = 1 << 6, // split DWARF of one unit
	ELF_IS_DWP = 1 << 7, // a package of those
};

struct elf_identity {
	char *build_id; // lower-case hex, or NULL
	uint16_t machine, type;
	bool is_64_bit, big_endian;
	unsigned contents; // enum elf_content
	GArray *segments;  // of struct load_segment, without an object: each PT_LOAD with bytes
	char *debug_link;  // or NULL
	uint32_t debug_link_crc;
	char *alt_link,
		*alt_id;     // the dwz file's path and its ID in hex; both NULL if there is none
	char *supplement_id; // in hex, if this is a dwz file in DWARF 5's form
	uint64_t size;
	int64_t mtime; // seconds since 1970
};

/** Reads the regular file @fd. Returns NULL with @error set if it is not ELF or is cut short. */
struct elf_identity *elf_identity_read(int fd, GError **error);

/** Likewise for the @size bytes that were given to elf_memory(). Makes no system call. */
struct elf_identity *elf_identity_of(Elf *elf, uint64_t size, GError **error);

void elf_identity_free(struct elf_identity *identity);
typedef struct elf_identity ElfIdentity;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfIdentity, elf_identity_free)

/** Orders the files of one build by how well they name code: more is better, and 0 is no names. */
unsigned elf_identity_richness(const struct elf_identity *identity);

/** Whether offsets mean the same in both files. Tools such as patchelf keep only the build ID. */
bool elf_identity_same_layout(const struct elf_identity *a, const struct elf_identity *b);

/**
 * Adds a verdict of @kind with the file's machine and time, and load segments if the offsets of
 * @object are those of a file, as the kernel's and its modules' are not.
 */
void elf_identity_describe(const struct elf_identity *identity, struct profile *profile,
			   uint32_t object, enum verdict_kind kind);

/** Adds a verdict of @kind, missing or omitted, that says why @object has no file. */
void object_mark_absent(struct profile *profile, uint32_t object, enum verdict_kind kind,
			const char *reason);

/** The bytes of the build ID among the notes at @in; none if there is none. */
struct cursor build_id_in_notes(struct cursor in, unsigned alignment);

/** Compares IDs in hex, allowing for perf's cutting or padding them to 20 bytes. NULL is unequal.
 */
bool build_id_equal(const char *a, const char *b);

/** Returns a string, which the caller frees, that is the same for all equal IDs. */
char *build_id_key(const char *id);

/** Returns FOLDER/.build-id/ab/cdefSUFFIX, or NULL if @id is NULL or is no ID in hex. */
char *build_id_path(const char *folder, const char *id, const char *suffix);
