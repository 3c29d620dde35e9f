#include "analyze/views/apps/context.h"

uint64_t app_event_count(const struct analysis *analysis, uint32_t event, uint32_t series)
{
	struct cost total = analysis->events[event].total;
	uint64_t mean = total.samples > 0 && total.weight > 0 ? total.weight / total.samples : 0;
	return profile_series(analysis->profile, series)->period ?: mean;
}

uint64_t app_series_mask(const struct profile *profile, const struct series *series)
{
	const char *mask = profile_find_label(profile, series->attributes, "unit_mask");
	return mask ? g_ascii_strtoull(mask, NULL, 10) : 0;
}

int32_t app_thread_tid(const struct profile *profile, uint32_t thread)
{
	return thread ? profile_thread(profile, thread)->tid : NUMBER_UNKNOWN;
}

int32_t app_thread_tgid(const struct profile *profile, uint32_t thread)
{
	uint32_t process = profile_thread(profile, thread)->process;
	return process ? profile_process(profile, process)->pid : NUMBER_UNKNOWN;
}

const char *app_thread_app(const struct analysis *analysis, uint32_t thread)
{
	const struct profile *profile = analysis->profile;
	const struct process *process =
		profile_process(profile, profile_thread(profile, thread)->process);
	uint32_t app = profile_object(profile, process->executable)->path ?: process->name;
	return app ? analysis_text(analysis, app) : NULL;
}

const char *app_object_image(const struct analysis *analysis, uint32_t object)
{
	uint32_t path = profile_object(analysis->profile, object)->path;
	return path ? analysis_text(analysis, path) : "[unknown]";
}
