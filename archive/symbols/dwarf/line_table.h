// Reads a unit's line table, DWARF 2 to 5. libdw's reader gives no checksums, mixes the rows of
// functions that the linker discarded with those of real ones, and keeps every row in memory.
#pragma once

#include "archive/elf/dwarf_view.h"

#define MD5_SIZE 16

struct line_place {
	uint32_t file; // for line_table_path()
	uint32_t line;
	bool found;
};

struct line_table;

/** Reads the header at @offset, or returns NULL. @unit_folder is DW_AT_comp_dir, or NULL. */
struct line_table *line_table_open(const struct debug_sections *sections, uint64_t offset,
				   const char *unit_folder);
void line_table_free(struct line_table *table);

/** Returns the full, normalized path of a file, which the caller frees, or NULL. */
char *line_table_path(const struct line_table *table, uint64_t file);

/**
 * Returns the absolute path, which the caller frees, under which the table lists a file that is
 * @relative to the unit's folder or to one above it; or NULL.
 */
char *line_table_complete_path(const struct line_table *table, const char *relative);

/** The MD5_SIZE bytes of a file's checksum, or NULL. */
const uint8_t *line_table_md5(const struct line_table *table, uint64_t file);

/**
 * Fills in the @places, which start as zero, of those ascending @addresses that the table covers.
 * Rows that begin outside the code of @image are left out.
 */
void line_table_look_up(const struct line_table *table, const struct elf_image *image,
			const uint64_t *addresses, size_t count, struct line_place *places);
