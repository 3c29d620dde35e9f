#include "archive/symbols/java_names.h"

#include <glib.h>
#include <string.h>

// OProfile's converter adds "~2" to a recompiled method, and "#1" or "%40" to one that overlaps.
#define SUFFIX_MARKS "~#%"

static const char *const primitives[] = {
	['B'] = "byte", ['C'] = "char",	 ['D'] = "double", ['F'] = "float",   ['I'] = "int",
	['J'] = "long", ['S'] = "short", ['V'] = "void",   ['Z'] = "boolean",
};

/** Appends the type that starts at @at. Returns its end, or NULL if there is none. */
static const char *spell_type(const char *at, bool may_be_void, GString *out)
{
	size_t dimensions = strspn(at, "[");
	at += dimensions;
	unsigned char code = *at++;
	if (code == 'L') {
		size_t length = strcspn(at, ";()");
		if (!length || at[length] != ';')
			return NULL;
		for (; *at != ';'; at++)
			g_string_append_c(out, *at == '/' ? '.' : *at);
		at++;
	} else if (code < G_N_ELEMENTS(primitives) && primitives[code] &&
		   (code != 'V' || (may_be_void && !dimensions))) {
		g_string_append(out, primitives[code]);
	} else {
		return NULL;
	}
	while (dimensions--)
		g_string_append(out, "[]");
	return at;
}

char *java_spell_method(const char *symbol, bool whole)
{
	if (*symbol != 'L')
		return NULL;
	g_autoptr(GString) name = g_string_new(NULL);
	const char *at = spell_type(symbol, false, name);
	size_t length = at ? strcspn(at, "(;") : 0;
	if (!length || at[length] != '(')
		return NULL;
	g_string_append_c(name, '.');
	g_string_append_len(name, at, length + 1);
	at += length + 1;
	for (const char *separator = ""; at && *at != ')'; separator = ", ")
		at = spell_type(at, false, g_string_append(name, separator));

	g_autoptr(GString) result = g_string_new(NULL);
	const char *suffix = at ? spell_type(at + 1, true, result) : NULL;
	if (!suffix || (*suffix && !strchr(SUFFIX_MARKS, *suffix)))
		return NULL;
	return whole ? g_strconcat(result->str, " ", name->str, ")", suffix, NULL)
		     : g_strconcat(name->str, ")", NULL);
}

bool java_is_method(const char *symbol)
{
	g_autofree char *name = java_spell_method(symbol, false);
	return name;
}
