// Symbols as OProfile shows them: with their parameters, which our own reports leave out.
#include <string.h>

#include "analyze/oprofile/stages.h"
#include "analyze/symbols/demangle.h"
#include "base/cursor.h"
#include "base/os/sandbox.h"
#include "base/text.h"

struct batch {
	const struct profile *profile;
	const GPtrArray *names; // string ids
	bool smart;
};

/** Replaces *@name with its shorter form. Each rule is applied until it changes nothing. */
static void simplify(char **name)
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

/** Replies with a string for each name, empty where it was not understood. */
static bool demangle_batch(void *user, GByteArray *reply, GError **error)
{
	const struct batch *batch = user;
	for (unsigned i = 0; i < batch->names->len; i++) {
		uint32_t id = GPOINTER_TO_UINT(batch->names->pdata[i]);
		g_autofree char *name = symbol_demangle_whole(profile_string(batch->profile, id));
		if (name && batch->smart)
			simplify(&name);
		g_byte_array_append(reply, (const uint8_t *)(name ?: ""), strlen(name ?: "") + 1);
	}
	return true;
}

GHashTable *op_demangle_all(struct op_report *report)
{
	const struct analysis *analysis = report->analysis;
	const struct profile *profile = analysis->profile;
	GHashTable *shown = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	profile_for_each(profile, TABLE_SYMBOL, id) {
		uint32_t name = profile_symbol(profile, id)->name;
		if (symbol_is_mangled(profile_string(profile, name)))
			g_ptr_array_add(names, GUINT_TO_POINTER(name));
	}
	if (!names->len || report->options.demangling == OP_DEMANGLE_NONE)
		return shown;

	struct batch batch = { profile, names, report->options.demangling == OP_DEMANGLE_SMART };
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) reply =
		sandbox_run(&(struct sandbox_job){ .run = demangle_batch, .user = &batch },
			    analysis->feedback, &error);
	if (!reply) {
		feedback_note(analysis->feedback, "symbols stay mangled: %s", error->message);
		return shown;
	}
	struct cursor in = cursor_over(g_bytes_get_data(reply, NULL), g_bytes_get_size(reply));
	for (unsigned i = 0; i < names->len; i++) {
		g_autofree char *name = text_clean(cursor_string(&in) ?: "");
		if (*name)
			g_hash_table_insert(shown, names->pdata[i],
					    (void *)op_report_keep(report, name));
	}
	return shown;
}
