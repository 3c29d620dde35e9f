// The user's options, checked and turned into what the kernel will be asked for.
#pragma once

#include "capture/convert/converter.h"
#include "capture/events/event.h"
#include "capture/record/recorder.h"
#include "capture/target/lookout.h"
#include "capture/unwind/architecture.h"

struct planned_event {
	struct kernel_event *event;
	enum event_role role;
	struct perf_event_attr attr; // of its first part; the others differ only in what they count
};

struct plan {
	const struct record_options *options;
	const struct architecture *architecture; // NULL if stacks cannot be unwound here
	uint32_t stack_size;			 // 0 if no stacks are copied

	// Of struct planned_event. The first is the tracker, which has no samples. Its records of
	// mappings and processes have rings of their own, so a flood of samples cannot lose them.
	GArray *events;
	GPtrArray *remarks; // caveats, as text

	// Private.
	GPtrArray *own_events;
};

#define TRACKER 0

bool plan_init(struct plan *plan, const struct record_options *options, GError **error);
void plan_clear(struct plan *plan);
typedef struct plan Plan;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

static inline struct planned_event *plan_event(const struct plan *plan, unsigned index)
{
	return &g_array_index(plan->events, struct planned_event, index);
}

/** The attributes with which to open @part of @planned. */
struct perf_event_attr plan_part_attr(const struct planned_event *planned,
				      const struct event_part *part);

static inline bool options_rotate(const struct record_options *options)
{
	return options->rotate_time || options->rotate_size;
}

/** The most that one archive may hold. Rotation needs room for a finished one and the next. */
static inline uint64_t options_archive_budget(const struct record_options *options)
{
	if (!options->max_size)
		return UINT64_MAX;
	return options_rotate(options) ? options->max_size / 2 : options->max_size;
}
