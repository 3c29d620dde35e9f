#include "capture/convert/kernel/kernel_notes.h"

#include <elf.h>

#include "base/cursor.h"

void kernel_notes_identify(GBytes *notes, struct mapping *mapping)
{
	if (!notes)
		return;
	struct cursor in = cursor_over(g_bytes_get_data(notes, NULL), g_bytes_get_size(notes));
	in.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	while (!cursor_at_end(&in)) {
		uint64_t name_size = cursor_u32(&in);
		uint64_t size = cursor_u32(&in);
		uint32_t type = cursor_u32(&in);
		const char *name = cursor_bytes(&in, (name_size + 3) & ~3ULL);
		const void *id = cursor_bytes(&in, (size + 3) & ~3ULL);
		if (id && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, name_size)) {
			mapping->build_id_size = MIN(size, MAPPING_BUILD_ID_SIZE);
			memcpy(mapping->build_id, id, mapping->build_id_size);
			return;
		}
	}
}
