// Demangles symbols with their parameters, which the names of routines leave out.
#include "analyze/views/apps/stages.h"
#include "archive/symbols/demangle.h"
#include "base/text.h"

static char *spell(const char *symbol, void *user)
{
	const struct app_options *options = user;
	char *name = symbol_demangle_whole(symbol);
	if (name && options->respell)
		options->respell(&name);
	return name;
}

GHashTable *app_demangle_all(struct app_report *report)
{
	const struct analysis *analysis = report->analysis;
	const struct profile *profile = analysis->profile;
	GHashTable *shown = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) ids = g_ptr_array_new(), symbols = g_ptr_array_new();
	profile_for_each(profile, TABLE_SYMBOL, id) {
		uint32_t name = profile_symbol(profile, id)->name;
		if (!symbol_is_mangled(profile_string(profile, name)))
			continue;
		g_ptr_array_add(ids, GUINT_TO_POINTER(name));
		g_ptr_array_add(symbols, (char *)profile_string(profile, name));
	}
	if (!ids->len || report->options.mangled)
		return shown;

	g_auto(GStrv) names =
		symbols_demangle(symbols, spell, &report->options, analysis->feedback);
	for (unsigned i = 0; names && names[i]; i++) {
		g_autofree char *name = text_clean(names[i]);
		if (*name)
			g_hash_table_insert(shown, ids->pdata[i],
					    (void *)app_report_keep(report, name));
	}
	return shown;
}
