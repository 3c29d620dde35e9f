#include "analyze/oprofile/match.h"

uint64_t op_event_count(const struct analysis *analysis, uint32_t event, uint32_t series)
{
	struct cost total = analysis->events[event].total;
	uint64_t mean = total.samples > 0 && total.weight > 0 ? total.weight / total.samples : 0;
	return profile_series(analysis->profile, series)->period ?: mean;
}

uint64_t op_series_mask(const struct profile *profile, const struct series *series)
{
	const char *mask = profile_find_label(profile, series->attributes, "unit_mask");
	return mask ? g_ascii_strtoull(mask, NULL, 10) : 0;
}

int32_t op_thread_tid(const struct profile *profile, uint32_t thread)
{
	return thread ? profile_thread(profile, thread)->tid : NUMBER_UNKNOWN;
}

int32_t op_thread_tgid(const struct profile *profile, uint32_t thread)
{
	uint32_t process = profile_thread(profile, thread)->process;
	return process ? profile_process(profile, process)->pid : NUMBER_UNKNOWN;
}

const char *op_thread_app(const struct analysis *analysis, uint32_t thread)
{
	const struct profile *profile = analysis->profile;
	const struct process *process =
		profile_process(profile, profile_thread(profile, thread)->process);
	uint32_t app = profile_object(profile, process->executable)->path ?: process->name;
	return app ? analysis_text(analysis, app) : NULL;
}

const char *op_object_image(const struct analysis *analysis, uint32_t object)
{
	uint32_t path = profile_object(analysis->profile, object)->path;
	return path ? analysis_text(analysis, path) : "[unknown]";
}

bool op_match_event(const struct op_spec *spec, const struct analysis *analysis, uint32_t event,
		    uint32_t series)
{
	const struct profile *profile = analysis->profile;
	return op_spec_takes_event(spec, analysis->events[event].name,
				   op_event_count(analysis, event, series),
				   op_series_mask(profile, profile_series(profile, series)));
}

bool op_match_context(const struct op_spec *spec, const struct analysis *analysis,
		      const struct op_context *context)
{
	const struct profile *profile = analysis->profile;
	return op_match_event(spec, analysis, context->event, context->series) &&
	       op_spec_takes_number(spec, TAG_TGID, op_thread_tgid(profile, context->thread)) &&
	       op_spec_takes_number(spec, TAG_TID, op_thread_tid(profile, context->thread)) &&
	       op_spec_takes_number(spec, TAG_CPU, context->cpu);
}

bool op_match_image(const struct op_spec *spec, bool exclude_dependent, const char *app,
		    const char *image)
{
	app = app ?: image;
	return op_spec_takes_image(spec, app, image) &&
	       (!exclude_dependent || g_str_equal(app, image));
}
