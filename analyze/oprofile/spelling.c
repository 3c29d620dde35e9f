#include "analyze/oprofile/spelling.h"

#include <glib.h>
#include <string.h>

// Each rule is applied until it changes nothing.
void op_shorten_name(char **name)
{
	static const char *const rules[][2] = {
		{ ", std::(?:allocator|char_traits|less|hash|equal_to|default_delete)"
		  "(<(?:[^<>]++|(?1))*>) ?(?=>)",
		  "" },
		{ "\\(anonymous namespace\\)::|\\bstd::(?:__cxx11::|__1::)?", "" },
		{ "\\bbasic_(string|string_view|[io]?f?stream|iostream|[io]?stringstream)<char>",
		  "\\1" },
	};
	static GRegex *compiled[G_N_ELEMENTS(rules)];

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		if (!compiled[i])
			compiled[i] = g_regex_new(rules[i][0], G_REGEX_RAW, 0, NULL);
		for (;;) {
			g_autofree char *next =
				g_regex_replace(compiled[i], *name, -1, 0, rules[i][1], 0, NULL);
			if (!next || strlen(next) >= strlen(*name))
				break;
			g_free(*name);
			*name = g_steal_pointer(&next);
		}
	}
}
