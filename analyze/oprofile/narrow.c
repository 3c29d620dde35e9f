#include "analyze/oprofile/narrow.h"

#include "analyze/oprofile/match.h"
#include "archive/profile_copy.h"

struct usage {
	const struct op_narrowing *narrowing;
	bool *objects, *stacks; // by id
};

bool op_narrowing_takes(const struct op_narrowing *narrowing, const struct profile *profile,
			const struct sample *context, uint32_t object)
{
	const struct op_spec *spec = narrowing->spec;
	const struct series *series = profile_series(profile, context->series);
	const struct thread *thread = profile_thread(profile, context->thread);
	const struct process *process = profile_process(profile, thread->process);
	uint32_t image = profile_object(profile, object)->path;
	uint32_t app = profile_object(profile, process->executable)->path ?: process->name ?: image;
	return op_spec_takes_event(spec, profile_string(profile, series->name), series->period,
				   op_series_mask(profile, series)) &&
	       op_spec_takes_number(spec, TAG_TGID,
				    thread->process ? process->pid : NUMBER_UNKNOWN) &&
	       op_spec_takes_number(spec, TAG_TID,
				    context->thread ? thread->tid : NUMBER_UNKNOWN) &&
	       op_spec_takes_number(spec, TAG_CPU,
				    context->has & SAMPLE_HAS_CPU ? (int64_t)context->cpu
								  : NUMBER_UNKNOWN) &&
	       !(narrowing->exclude_dependent && app != image) &&
	       op_spec_takes_image(spec, profile_string(profile, app),
				   profile_string(profile, image));
}

static bool takes_arc(const struct op_narrowing *narrowing, const struct profile *profile,
		      const struct arc *arc)
{
	struct sample context = { .series = arc->series,
				  .thread = arc->thread,
				  .has = arc->cpu >= 0 ? SAMPLE_HAS_CPU : 0,
				  .cpu = arc->cpu };
	return op_narrowing_takes(narrowing, profile, &context,
				  profile_frame(profile, arc->caller)->object) ||
	       op_narrowing_takes(narrowing, profile, &context,
				  profile_frame(profile, arc->callee)->object);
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
		if (!op_narrowing_takes(usage->narrowing, profile, &reader.sample, object))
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

struct profile *op_narrow(struct profile *profile, const struct op_narrowing *narrowing)
{
	g_autofree bool *objects = g_new0(bool, profile_len(profile, TABLE_OBJECT));
	g_autofree bool *stacks = g_new0(bool, profile_len(profile, TABLE_STACK));
	struct usage usage = { narrowing, objects, stacks };
	struct sample_log all = profile->samples;
	// The copy takes whatever samples it finds, so it is shown only the wanted ones.
	profile->samples = narrow_samples(profile, &usage);
	profile_for_each(profile, TABLE_ARC, id) {
		const struct arc *arc = profile_arc(profile, id);
		if (takes_arc(narrowing, profile, arc))
			objects[profile_frame(profile, arc->caller)->object] =
				objects[profile_frame(profile, arc->callee)->object] = true;
	}
	struct profile *narrowed = profile_new();
	profile_copy(narrowed, profile, keep_row, &usage);
	sample_log_clear(&profile->samples);
	profile->samples = all;
	return narrowed;
}
