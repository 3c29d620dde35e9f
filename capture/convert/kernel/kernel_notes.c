#include "capture/convert/kernel/kernel_notes.h"

#include "archive/elf/identity.h"

void kernel_notes_identify(GBytes *notes, struct mapping *mapping)
{
	if (!notes)
		return;
	struct cursor in = cursor_of_bytes(notes);
	in.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	struct cursor id = build_id_in_notes(in, 4);
	mapping->build_id_size = MIN(cursor_left(&id), MAPPING_BUILD_ID_SIZE);
	memcpy(mapping->build_id, id.at, mapping->build_id_size);
}
