#include "base/text.h"

#include <glib.h>
#include <string.h>

// Line separators and direction overrides are valid XML, but let a name disguise its neighbours.
static bool is_harmless(gunichar c)
{
	return !g_unichar_iscntrl(c) && c != 0xfffe && c != 0xffff && (c < 0x2028 || c > 0x202e) &&
	       (c < 0x2066 || c > 0x2069);
}

static const char *skip_clean(const char *at)
{
	for (;;) {
		while (g_ascii_isprint(*at))
			at++;
		gunichar c = g_utf8_get_char_validated(at, -1);
		if (!g_unichar_validate(c) || !is_harmless(c))
			return at;
		at = g_utf8_next_char(at);
	}
}

bool text_is_clean(const char *bytes)
{
	return !*skip_clean(bytes);
}

char *text_clean(const char *bytes)
{
	GString *text = g_string_new(NULL);
	for (;;) {
		const char *end = skip_clean(bytes);
		g_string_append_len(text, bytes, end - bytes);
		if (!*end)
			return g_string_free(text, false);
		g_string_append_printf(text, "\\x%02x", (unsigned char)*end);
		bytes = end + 1;
	}
}

bool text_is_hex(const char *text)
{
	return !text[strspn(text, HEX_DIGITS)];
}

char *text_hex(const void *bytes, size_t size)
{
	GString *text = g_string_sized_new(2 * size);
	for (size_t i = 0; i < size; i++)
		g_string_append_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
	return g_string_free(text, false);
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

char *text_token(const char *text)
{
	char *token = g_strconcat(g_ascii_isalpha(*text) || *text == '_' ? "" : "_", text, NULL);
	return g_strcanon(token, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-", '_');
}

bool text_parse_number(const char *text, uint64_t most, uint64_t *number)
{
	bool hex = text && g_ascii_strncasecmp(text, "0x", 2) == 0;
	return text &&
	       g_ascii_string_to_unsigned(text + 2 * hex, hex ? 16 : 10, 0, most, number, NULL);
}

uint64_t text_number_after(const char *text, const char *key, unsigned base)
{
	const char *found = text ? strstr(text, key) : NULL;
	return found ? g_ascii_strtoull(found + strlen(key), NULL, base) : 0;
}
