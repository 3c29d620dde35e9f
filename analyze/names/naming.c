// Shows routines by their short names, and finds them by either kind.
#include <string.h>

#include "analyze/analysis_private.h"
#include "analyze/names/short_names.h"
#include "archive/model/language.h"
#include "base/error.h"
#include "base/nearest.h"

const char *analysis_short_name(const struct analysis *analysis, uint32_t routine)
{
	struct analysis_private *internal = analysis->internal;
	if (!internal->short_names) {
		internal->short_names = g_new(const char *, analysis->nr_routines);
		for (uint32_t i = 0; i < analysis->nr_routines; i++)
			internal->short_names[i] = analysis->routines[i].full_name;
		names_shorten(internal->short_names, analysis->nr_routines, internal->text_bytes);
		// Their names have no packages or parameters: `<module>` is no template's argument.
		for (uint32_t i = 0; i < analysis->nr_routines; i++) {
			enum language language =
				language_of_object(analysis->profile, analysis->routines[i].object);
			if (language == LANGUAGE_PYTHON || language == LANGUAGE_JAVASCRIPT)
				internal->short_names[i] = analysis->routines[i].full_name;
		}
	}
	return internal->short_names[routine];
}

/** What follows the name in the label. */
static const char *label_suffix(const struct routine *routine)
{
	return routine->label + strlen(routine->name);
}

void analysis_shorten_names(struct analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		struct routine *routine = &analysis->routines[i];
		const char *suffix = label_suffix(routine);
		routine->name = routine->label = analysis_short_name(analysis, i);
		if (*suffix) {
			g_autofree char *label = g_strconcat(routine->name, suffix, NULL);
			routine->label =
				g_string_chunk_insert(analysis->internal->text_bytes, label);
		}
	}
}

static bool is_spelt(const char *text, const char *name, const char *suffix)
{
	return g_str_has_prefix(text, name) &&
	       (!text[strlen(name)] || g_str_equal(text + strlen(name), suffix));
}

bool analysis_is_shown_as(const struct analysis *analysis, uint32_t index, const char *text)
{
	const struct routine *routine = &analysis->routines[index];
	return is_spelt(text, routine->full_name, label_suffix(routine)) ||
	       is_spelt(text, analysis_short_name(analysis, index), label_suffix(routine));
}

GArray *analysis_find_routines(const struct analysis *analysis, const char *pattern, GError **error)
{
	g_autoptr(GString) typed = g_string_new(pattern);
	g_string_replace(typed, "...", NAME_ELLIPSIS, 0);
	g_autoptr(GArray) found = g_array_new(false, false, sizeof(uint32_t));
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		const struct routine *routine = &analysis->routines[i];
		if (function_matches(pattern, routine->full_name) ||
		    (*pattern && g_str_equal(pattern, routine->linkage_name)) ||
		    analysis_is_shown_as(analysis, i, typed->str))
			g_array_append_val(found, i);
	}
	if (found->len)
		return g_steal_pointer(&found);

	// The shortest form stands for all the functions that share it.
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		g_autofree char *shortest = name_shorten(analysis->routines[i].full_name);
		if (function_matches(typed->str, shortest) ||
		    function_matches(typed->str, analysis_short_name(analysis, i)))
			g_array_append_val(found, i);
		g_ptr_array_add(names, (char *)analysis->routines[i].name);
	}
	if (found->len)
		return g_steal_pointer(&found);
	g_autofree char *hint = nearest_hint(pattern, names);
	return fail_null(error, ERROR_NOT_FOUND, "no function '%s' is in the profile%s", pattern,
			 hint);
}
