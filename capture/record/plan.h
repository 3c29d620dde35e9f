// The user's options, checked, and what a sampler has said that it will do about them.
#pragma once

#include "capture/events/event.h"
#include "capture/record/recorder.h"
#include "capture/unwind/architecture.h"

struct planned_event {
	struct kernel_event *event;
	const char *wait_name;	    // of the last ones, for --off-cpu; else NULL
	uint64_t frequency, period; // one of them is 0
	uint32_t flags;		    // SERIES_EXACT, SERIES_NO_KERNEL and SERIES_NO_USER
};

struct plan {
	const struct record_options *options;
	const struct architecture *architecture; // NULL if stacks cannot be unwound here
	uint32_t stack_size;			 // 0 if no stacks are copied

	const char *sampler; // its name
	GArray *events;	     // of struct planned_event
	unsigned nr_wait_events;
	bool has_whole_waits;  // the sampler tells of those, and not of switches
	GPtrArray *remarks;    // caveats, as text
	GPtrArray *own_events; // the kernel_events that are not the options'
};

/** Leaves the events to sampler_choose(). */
bool plan_init(struct plan *plan, const struct record_options *options, GError **error);
void plan_clear(struct plan *plan);
typedef struct plan Plan;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

static inline struct planned_event *plan_event(const struct plan *plan, unsigned index)
{
	return &g_array_index(plan->events, struct planned_event, index);
}

/** Whether its own count is what its samples should add up to. A clock's is the CPU time. */
static inline bool planned_event_is_counted(const struct planned_event *planned)
{
	return !planned->wait_name && !kernel_event_is_clock(planned->event);
}

/** @text must last. */
void plan_remark(struct plan *plan, const char *text);

static inline bool options_rotate(const struct record_options *options)
{
	return options->rotate_time || options->rotate_size || options->is_store;
}

/** The longest that a piece of a store lasts. */
int64_t options_piece_time(const struct record_options *options);

/** The most that one archive may hold. Rotation needs room for a finished one and the next. */
static inline uint64_t options_archive_budget(const struct record_options *options)
{
	if (!options->max_size || options->is_store)
		return UINT64_MAX;
	return options_rotate(options) ? options->max_size / 2 : options->max_size;
}
