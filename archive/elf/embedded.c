#include "archive/elf/embedded.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/limits.h"
#include "base/os/file.h"

#define PAGE (4 * KIB)
#define MAX_DISTANCE (256 * MIB) // from its start to its code
#define MAX_SIZE GIB

/** The size of the ELF file that starts with @page, if it has code in the page at @offset; or 0. */
static uint64_t measure(struct cursor page, uint64_t offset)
{
	const uint8_t *ident = cursor_bytes(&page, EI_NIDENT);
	if (!ident)
		return 0;
	page.big_endian = ident[EI_DATA] == ELFDATA2MSB;
	unsigned word = ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	cursor_bytes(&page, 8 + word); // type, machine, version and entry
	uint64_t segments = cursor_word(&page, word), size = cursor_word(&page, word);
	cursor_bytes(&page, 6); // flags, and the size of this header
	uint64_t entry_size = cursor_u16(&page), nr_segments = cursor_u16(&page);
	uint64_t section_size = cursor_u16(&page);
	size += section_size * cursor_u16(&page); // linkers put the section headers last

	bool has_code = false;
	for (uint64_t i = 0; i < nr_segments; i++) {
		struct cursor entry = cursor_slice(&page, segments + i * entry_size, entry_size);
		uint32_t type = cursor_u32(&entry);
		cursor_bytes(&entry, word - 4); // a 64-bit file's flags
		uint64_t start = cursor_word(&entry, word);
		cursor_bytes(&entry, 2 * (uint64_t)word); // its addresses
		uint64_t end = start + cursor_word(&entry, word);
		if (cursor_failed(&entry))
			return 0; // or each page of a hostile file would cost 65,535 turns
		has_code |= type == PT_LOAD && offset < end;
		size = MAX(size, end);
	}
	return has_code && size <= MAX_SIZE ? size : 0;
}

int elf_copy_embedded(int fd, uint64_t offset, uint64_t *start)
{
	uint8_t page[PAGE];
	for (uint64_t at = offset / PAGE * PAGE; at && offset - at <= MAX_DISTANCE; at -= PAGE) {
		if (fd_read_at(fd, page, SELFMAG, at) != SELFMAG)
			break;
		if (memcmp(page, ELFMAG, SELFMAG) != 0)
			continue;
		ssize_t got = fd_read_at(fd, page, PAGE, at);
		uint64_t size = measure(cursor_over(page, MAX(got, 0)), offset - at);
		if (!size)
			continue;
		AUTO_CLOSE int copy = fd_open_memory();
		*start = at;
		return copy >= 0 && fd_copy(copy, fd, at, size) ? fd_steal(&copy) : -1;
	}
	return -1;
}
