#include "analyze/oprofile/narrow.h"

#include "archive/model/profile_copy.h"

struct usage {
	const struct op_narrowing *narrowing;
	bool *objects, *stacks; // by id
};

bool op_narrowing_prepare(struct op_narrowing *narrowing, const struct profile *profile,
			  GError **error)
{
	static const struct analysis_options whole_profile = { .show_interpreter = true };
	if (!narrowing->filter.exclude_dependent &&
	    op_spec_selects_only_by(narrowing->filter.spec, NR_TAGS))
		return true;
	narrowing->analysis = analysis_new(profile, &whole_profile, NULL, error);
	return narrowing->analysis;
}

void op_narrowing_clear(struct op_narrowing *narrowing)
{
	g_clear_pointer(&narrowing->analysis, analysis_free);
}

static bool takes(const struct op_narrowing *narrowing, const struct app_context *context,
		  uint32_t object)
{
	const struct analysis *analysis = narrowing->analysis;
	return op_match_context(&narrowing->filter, analysis, context) &&
	       op_match_image(&narrowing->filter, app_thread_app(analysis, context->thread),
			      app_object_image(analysis, object));
}

bool op_narrowing_takes(const struct op_narrowing *narrowing, const struct sample *context,
			uint32_t object)
{
	const struct analysis *analysis = narrowing->analysis;
	if (!analysis)
		return true;
	int32_t cpu = context->has & SAMPLE_HAS_CPU ? (int32_t)context->cpu : NUMBER_UNKNOWN;
	uint32_t nr_values = profile_series(analysis->profile, context->series)->nr_values;
	for (uint32_t value = 0; value < nr_values; value++) {
		// An arc is the analysis's way to name one value of a series.
		int event = analysis_arc_event(
			analysis, &(struct arc){ .series = context->series, .value_index = value });
		struct app_context key = { event, context->series, context->thread, cpu };
		if (event >= 0 && takes(narrowing, &key, object))
			return true;
	}
	return false;
}

static bool takes_arc(const struct op_narrowing *narrowing, const struct profile *profile,
		      const struct arc *arc)
{
	if (!narrowing->analysis)
		return true;
	int event = analysis_arc_event(narrowing->analysis, arc);
	struct app_context key = { event, arc->series, arc->thread, arc->cpu };
	return event >= 0 && (takes(narrowing, &key, profile_frame(profile, arc->caller)->object) ||
			      takes(narrowing, &key, profile_frame(profile, arc->callee)->object));
}

static struct sample_log narrow_samples(const struct profile *profile, struct usage *usage)
{
	struct sample_log kept = { 0 };
	struct sample_reader reader;
	sample_reader_init(&reader, &profile->samples);
	while (sample_reader_next(&reader)) {
		uint32_t stack = reader.sample.stack;
		uint32_t object =
			profile_frame(profile, profile_stack(profile, stack)->frame)->object;
		if (!op_narrowing_takes(usage->narrowing, &reader.sample, object))
			continue;
		sample_log_add(&kept, &reader.sample, reader.nr_values);
		for (; stack && !usage->stacks[stack];
		     stack = profile_stack(profile, stack)->parent) {
			usage->stacks[stack] = true;
			usage->objects[profile_frame(profile, profile_stack(profile, stack)->frame)
					       ->object] = true;
		}
	}
	return kept;
}

static bool keep_row(struct profile *from, enum table_id table, uint32_t id, void *row, void *user)
{
	const struct usage *usage = user;
	if (table == TABLE_LINK)
		return usage->objects[((const struct link *)row)->object];
	if (table == TABLE_VERDICT && !usage->objects[((struct verdict *)row)->object])
		((struct verdict *)row)->kind = VERDICT_OMITTED;
	return table != TABLE_ARC || takes_arc(usage->narrowing, from, row);
}

struct profile *op_narrow(const struct profile *profile, const struct op_narrowing *narrowing)
{
	g_autofree bool *objects = g_new0(bool, profile_len(profile, TABLE_OBJECT));
	g_autofree bool *stacks = g_new0(bool, profile_len(profile, TABLE_STACK));
	struct usage usage = { narrowing, objects, stacks };
	// The copy takes whatever samples it finds, so it is shown only the wanted ones.
	g_autoptr(Profile) shown = profile_overlay(profile);
	sample_log_clear(&shown->samples);
	shown->samples = narrow_samples(profile, &usage);
	profile_for_each(profile, TABLE_ARC, id) {
		const struct arc *arc = profile_arc(profile, id);
		if (takes_arc(narrowing, profile, arc))
			objects[profile_frame(profile, arc->caller)->object] =
				objects[profile_frame(profile, arc->callee)->object] = true;
	}
	struct profile *narrowed = profile_new();
	profile_copy(narrowed, shown, keep_row, &usage);
	return narrowed;
}
