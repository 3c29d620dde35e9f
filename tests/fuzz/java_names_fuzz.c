// The input as the symbol of a Java method.
#include <string.h>

#include "archive/symbols/java_names.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *padded = g_strndup(size ? (const char *)data : "", size);
	g_autofree char *symbol = g_strdup(padded); // so that a read past its end is caught
	g_autofree char *name = java_spell_method(symbol, false);
	g_autofree char *whole = java_spell_method(symbol, true);
	g_assert(!name == !whole);
	if (!name)
		return 0;
	g_assert(strstr(whole, name));
	g_assert(!strchr(name, ';'));
	g_assert(strlen(whole) <= strlen("boolean, ") * size);
	return 0;
}
