// Demangles symbols with their parameters, which the names of routines leave out.
#include <string.h>

#include "analyze/views/apps/stages.h"
#include "archive/symbols/demangle.h"
#include "base/cursor.h"
#include "base/os/sandbox.h"
#include "base/text.h"

struct batch {
	const struct profile *profile;
	const GPtrArray *names; // string ids
	void (*respell)(char **name);
};

/** Replies with a string for each name, empty where it was not understood. */
static bool demangle_batch(void *user, GByteArray *reply, GError **error)
{
	const struct batch *batch = user;
	for (unsigned i = 0; i < batch->names->len; i++) {
		uint32_t id = GPOINTER_TO_UINT(batch->names->pdata[i]);
		g_autofree char *name = symbol_demangle_whole(profile_string(batch->profile, id));
		if (name && batch->respell)
			batch->respell(&name);
		g_byte_array_append(reply, (const uint8_t *)(name ?: ""), strlen(name ?: "") + 1);
	}
	return true;
}

GHashTable *app_demangle_all(struct app_report *report)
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
	if (!names->len || report->options.mangled)
		return shown;

	struct batch batch = { profile, names, report->options.respell };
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
					    (void *)app_report_keep(report, name));
	}
	return shown;
}
