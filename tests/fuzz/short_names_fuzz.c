// The input's lines as the names of one profile's functions.
#include <string.h>

#include "analyze/names/short_names.h"
#include "tests/fuzz/fuzz.h"

#define MOST_NAMES 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_auto(GStrv) full = g_strsplit(text, "\n", MOST_NAMES);
	guint count = g_strv_length(full);
	g_autofree const char **names = g_memdup2(full, (count + 1) * sizeof(*full));
	g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
	names_shorten(names, count, texts);
	for (guint i = 0; i < count; i++) {
		g_assert(!g_utf8_validate(full[i], -1, NULL) ||
			 g_utf8_validate(names[i], -1, NULL));
		for (guint j = 0; j < i; j++)
			g_assert(g_str_equal(names[i], names[j]) == g_str_equal(full[i], full[j]));
	}
	return 0;
}
