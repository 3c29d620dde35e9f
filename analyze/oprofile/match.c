#include "analyze/oprofile/match.h"

#include "archive/model/alternatives.h"

static bool match_event(const void *filter, const struct analysis *analysis, uint32_t event,
			uint32_t series)
{
	const struct profile *profile = analysis->profile;
	return op_spec_takes_event(((const struct op_filter *)filter)->spec,
				   analysis->events[event].name,
				   app_event_count(analysis, event, series),
				   app_series_mask(profile, profile_series(profile, series)));
}

static bool match_thread(const void *filter, const struct analysis *analysis, uint32_t thread)
{
	const struct op_spec *spec = ((const struct op_filter *)filter)->spec;
	return op_spec_takes_number(spec, TAG_TGID, app_thread_tgid(analysis->profile, thread)) &&
	       op_spec_takes_number(spec, TAG_TID, app_thread_tid(analysis->profile, thread));
}

static bool match_cpu(const void *filter, int32_t cpu)
{
	return op_spec_takes_number(((const struct op_filter *)filter)->spec, TAG_CPU, cpu);
}

bool op_match_context(const struct op_filter *filter, const struct analysis *analysis,
		      const struct app_context *context)
{
	return match_event(filter, analysis, context->event, context->series) &&
	       match_thread(filter, analysis, context->thread) && match_cpu(filter, context->cpu);
}

bool op_match_image(const struct op_filter *filter, const char *app, const char *image)
{
	app = app ?: image;
	return op_spec_takes_image(filter->spec, app, image) &&
	       (!filter->only_named || op_spec_names_image(filter->spec, image)) &&
	       (!filter->exclude_dependent || g_str_equal(app, image));
}

static bool lists(GPtrArray *names, const struct app_symbol *symbol)
{
	g_auto(GStrv) alternatives = name_alternatives(symbol->name);
	for (char **name = alternatives; *name; name++)
		if (g_ptr_array_find_with_equal_func(names, *name, g_str_equal, NULL))
			return true;
	return g_ptr_array_find_with_equal_func(names, symbol->linkage_name, g_str_equal, NULL) ||
	       g_ptr_array_find_with_equal_func(names, symbol->name, g_str_equal, NULL);
}

static bool match_symbol(const void *user, const char *app, const struct app_symbol *symbol)
{
	const struct op_filter *filter = user;
	return op_match_image(filter, app, symbol->image) &&
	       (!filter->include_symbols || lists(filter->include_symbols, symbol)) &&
	       !(filter->exclude_symbols && lists(filter->exclude_symbols, symbol));
}

const struct app_filter op_filter_tests = { match_event, match_thread, match_cpu, match_symbol };
