// The reader of /proc/PID/maps, whose paths are a target's choice.
#include "capture/target/maps.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GArray) lines = maps_read(text, 1);
	for (unsigned i = 0; i < lines->len; i++) {
		const struct mapping *mapping = &g_array_index(lines, struct maps_line, i).mapping;
		g_assert(mapping->size > 0);
		g_assert(strlen(mapping->path) < size);
	}
	return 0;
}
