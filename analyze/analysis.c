// What any part of an analysis may ask of it.
#include <math.h>

#include "analyze/analysis_private.h"
#include "base/quantity.h"
#include "base/text.h"

const struct cost no_costs[LIMIT_EVENTS];

const char *analysis_text(const struct analysis *analysis, uint32_t string)
{
	GPtrArray *texts = analysis->internal->texts;
	if (string >= texts->len)
		g_ptr_array_set_size(texts, analysis->profile->strings->len);
	if (!texts->pdata[string]) {
		const char *bytes = profile_string(analysis->profile, string);
		g_autofree char *cleaned = text_is_clean(bytes) ? NULL : text_clean(bytes);
		texts->pdata[string] =
			cleaned ? g_string_chunk_insert(analysis->internal->text_bytes, cleaned)
				: (char *)bytes;
	}
	return texts->pdata[string];
}

int64_t analysis_source_shift(const struct analysis *analysis, uint32_t source)
{
	int64_t start = profile_source(analysis->profile, source)->start_time;
	return start ? (uint64_t)start - analysis->origin : 0;
}

bool analysis_is_empty(const struct analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		if (analysis->events[i].total.samples || analysis->events[i].total.weight)
			return false;
	return true;
}

uint32_t analysis_process(const struct analysis *analysis, uint32_t thread)
{
	return analysis->internal
		->first_processes[profile_thread(analysis->profile, thread)->process];
}

uint64_t analysis_frame_address(const struct analysis *analysis, uint32_t frame)
{
	const struct frame *row = profile_frame(analysis->profile, frame);
	uint64_t address = row->offset;
	object_facts_address(object_facts_at(analysis->objects, row->object), row->offset,
			     &address);
	return address;
}

const char *analysis_command(const struct analysis *analysis, uint32_t thread)
{
	const struct thread *row = profile_thread(analysis->profile, thread);
	return analysis_text(analysis,
			     row->name ?: profile_process(analysis->profile, row->process)->name);
}

bool costs_reach(const struct analysis *analysis, const struct cost *costs, double percent)
{
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		if (fabs(percent_of(costs[i].weight, analysis->events[i].total.weight)) >= percent)
			return true;
	return false;
}

struct cost analysis_arc_cost(const struct analysis *analysis, const struct arc *arc)
{
	bool is_uncounted =
		profile_series(analysis->profile, arc->series)->flags & SERIES_UNCOUNTED;
	if (!(arc->has & ARC_HAS_COST))
		return (struct cost){ 0 };
	return (struct cost){ is_uncounted ? arc->value : arc->count, arc->value };
}
