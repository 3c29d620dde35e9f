// The reader of /proc/PID/maps, whose paths are a target's choice.
#include "capture/target/maps.h"
#include "tests/fuzz/fuzz.h"

static void check(const struct mapping *mapping, void *text_size)
{
	g_assert(mapping->size > 0);
	g_assert(strlen(mapping->path) < *(const size_t *)text_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	if (text)
		maps_for_each(text, 1, check, &size);
	return 0;
}
