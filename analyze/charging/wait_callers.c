#include "analyze/charging/wait_callers.h"

#include <string.h>

#include "analyze/analysis_private.h"
#include "analyze/charging/own.h"
#include "analyze/events/wall.h"
#include "analyze/names/short_names.h"
#include "base/text.h"

static bool is_in_c_library(const struct routine *routine)
{
	static const char *const starts[] = { "libc.",	   "libc-",  "libpthread", "ld-",
					      "libstdc++", "libc++", "librt",	   "[vdso" };
	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
		if (g_str_has_prefix(text_base_name(routine->object_path), starts[i]))
			return true;
	return g_str_equal(routine->name, "_start");
}

static bool is_plumbing(const struct routine *routine)
{
	static const char *const words[] = { "wait",   "latch", "sleep", "wake",  "signal",
					     "notify", "park",	"futex", "mutex", "semaphore" };
	g_autofree char *bare = name_shorten(routine->full_name); // without types
	g_autofree char *name = g_ascii_strdown(bare, -1);
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (strstr(name, words[i]))
			return true;
	return !routine->named || strstr(bare, "Lock") || strstr(name, "_lock") ||
	       strstr(name, "unlock");
}

static bool is_of_scheduler(const char *name)
{
	return strstr(name, "schedule") || strstr(name, "wake_up") ||
	       g_str_has_prefix(name, "finish_task_switch");
}

uint8_t *wait_callers_rank(const struct analysis *analysis)
{
	g_autofree bool *own = own_find_routines(analysis);
	uint8_t *ranks = g_new(uint8_t, analysis->nr_routines);
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		const struct routine *routine = &analysis->routines[i];
		uint32_t kind = profile_object(analysis->profile, routine->object)->kind;
		if (!kind && *routine->name == '[')
			ranks[i] = WAIT_RANK_NONE;
		else if (own[i])
			ranks[i] = WAIT_RANK_OWN;
		else if (kind == OBJECT_KERNEL && g_str_equal(routine->name, "do_exit"))
			ranks[i] = WAIT_RANK_C_LIBRARY; // by then a process has no stack of its own
		else if (kind == OBJECT_KERNEL || kind == OBJECT_MODULE || kind == OBJECT_BPF)
			ranks[i] =
				is_of_scheduler(routine->name) ? WAIT_RANK_NONE : WAIT_RANK_KERNEL;
		else
			ranks[i] = is_in_c_library(routine) ? WAIT_RANK_C_LIBRARY
				   : is_plumbing(routine)   ? WAIT_RANK_PLUMBING
							    : WAIT_RANK_OTHER;
	}
	return ranks;
}

/** Sets @ends, unless NULL, to the outer part of each stack that ends in its site's frame. */
static uint32_t *find_sites(const struct analysis *analysis, uint32_t *ends)
{
	const struct profile *profile = analysis->profile;
	g_autofree uint8_t *ranks = wait_callers_rank(analysis);
	uint32_t *sites = g_new(uint32_t, profile_len(profile, TABLE_STACK));
	sites[0] = analysis_leaf_site(analysis, 0);
	profile_for_each(profile, TABLE_STACK, id) {
		const struct stack *node = profile_stack(profile, id);
		const uint32_t *own_sites = &analysis->first_site[node->frame];
		uint32_t best = sites[node->parent];
		bool is_here = false;
		for (uint32_t site = own_sites[0]; site < own_sites[1]; site++) {
			if (ranks[analysis->sites[site].routine] <
			    ranks[analysis->sites[best].routine])
				continue;
			best = site;
			is_here = true;
		}
		sites[id] = best;
		if (ends)
			ends[id] = is_here ? id : ends[node->parent];
	}
	return sites;
}

uint32_t *wait_callers_sites(const struct analysis *analysis)
{
	return find_sites(analysis, NULL);
}

bool wait_callers_are_charged(const struct analysis *analysis)
{
	return analysis->internal->wait_stacks;
}

/** Returns a frame that is like that of @last, without the calls that were inlined there. */
static uint32_t end_frame_at(struct analysis *analysis, uint32_t last)
{
	struct profile *profile = analysis->internal->overlay;
	uint32_t whole = analysis->sites[last].frame, first = analysis->first_site[whole];
	struct frame row = *profile_frame(profile, whole);
	struct frame_name name = analysis->names[whole];
	for (uint32_t site = last + 1; site < analysis->first_site[whole + 1]; site++)
		name.location = profile_location(profile, name.location)->inlined_into;
	row.location = name.location;
	uint32_t nr_frames = profile_len(profile, TABLE_FRAME);
	uint32_t frame = profile_add_frame(profile, &row);
	if (frame < nr_frames)
		return frame;

	uint32_t count = last + 1 - first;
	g_autofree struct site *sites = g_memdup2(&analysis->sites[first], count * sizeof(*sites));
	analysis_add_frame(analysis, frame, name, sites, count);
	return frame;
}

/** Returns @stack, with @site of its last frame for a leaf. */
static uint32_t end_stack_at(struct analysis *analysis, uint32_t stack, uint32_t site)
{
	if (site == analysis_leaf_site(analysis, stack))
		return stack;
	struct stack node = *profile_stack(analysis->profile, stack);
	node.frame = end_frame_at(analysis, site);
	return profile_add_stack(analysis->internal->overlay, &node);
}

void wait_callers_charge(struct analysis *analysis)
{
	bool has_waits = false;
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		has_waits |= event_is_waiting(analysis, &analysis->events[event]);
	if (!has_waits || own_is_charged(analysis) || wait_callers_are_charged(analysis))
		return;
	uint32_t nr_stacks = profile_len(analysis->profile, TABLE_STACK);
	uint32_t *ends = analysis->internal->wait_stacks = g_new0(uint32_t, nr_stacks);
	g_autofree uint32_t *sites = find_sites(analysis, ends);
	for (uint32_t id = 1; id < nr_stacks; id++) {
		if (routine_is_state(
			    analysis_site_routine(analysis, analysis_leaf_site(analysis, id))))
			ends[id] = id;
		else
			ends[id] = end_stack_at(analysis, ends[id], sites[id]);
	}
	analysis_move_costs(analysis, ends, nr_stacks, false);
}
