// Gives each stack a twin of own code alone, which the samples then have in its place.
#include "analyze/analysis_private.h"
#include "analyze/charging/own.h"
#include "analyze/events/wall.h"

/** Returns, by frame, whether it has own sites. Those that have lose their others. */
static bool *keep_own_sites(struct analysis *analysis, const bool *own)
{
	uint32_t nr_frames = profile_len(analysis->profile, TABLE_FRAME), count = 0;
	bool *has_own = g_new0(bool, nr_frames);
	for (uint32_t frame = 0; frame < nr_frames; frame++) {
		uint32_t first = analysis->first_site[frame], end = analysis->first_site[frame + 1];
		for (uint32_t i = first; i < end; i++)
			has_own[frame] |= own[analysis->sites[i].routine];
		analysis->first_site[frame] = count;
		for (uint32_t i = first; i < end; i++) {
			struct site site = analysis->sites[i];
			site.inlined = count > analysis->first_site[frame];
			if (own[site.routine] || !has_own[frame])
				analysis->sites[count++] = site;
		}
	}
	analysis->nr_sites = analysis->first_site[nr_frames] = count;
	return has_own;
}

/** Returns the stack that has just NO_OWN_CODE. */
static uint32_t add_marker(struct analysis *analysis)
{
	struct profile *profile = analysis->internal->overlay;
	uint32_t nr_frames = profile_len(profile, TABLE_FRAME);
	uint32_t frame = profile_add_marker(profile, NO_OWN_CODE);
	// An export that was made with --own has brought the frame along.
	if (frame < nr_frames)
		return profile_add_stack(profile, &(struct stack){ 0, frame });

	uint32_t routine = analysis->nr_routines++;
	analysis->routines = g_renew(struct routine, analysis->routines, routine + 1);
	analysis->routines[routine] = (struct routine){
		.name = NO_OWN_CODE,
		.linkage_name = "",
		.object_path = "",
		.file = "",
		.first_alike = routine,
	};
	struct routine *added = &analysis->routines[routine];
	added->label = added->full_name = added->name;
	g_clear_pointer(&analysis->internal->short_names, g_free);
	analysis_add_frame(analysis, frame,
			   (struct frame_name){ profile_frame(profile, frame)->location },
			   &(struct site){ routine }, 1);
	return profile_add_stack(profile, &(struct stack){ 0, frame });
}

void own_charge_samples(struct analysis *analysis)
{
	struct profile *profile = analysis->internal->overlay;
	g_autofree bool *own = own_find_routines(analysis);
	for (uint32_t i = 0; i < analysis->nr_routines; i++)
		own[i] |= routine_is_state(&analysis->routines[i]);
	g_autofree bool *has_own = keep_own_sites(analysis, own);
	uint32_t nr_stacks = profile_len(profile, TABLE_STACK);
	uint32_t *twins = analysis->internal->own_stacks = g_new0(uint32_t, nr_stacks);
	for (uint32_t id = 1; id < nr_stacks; id++) {
		struct stack node = *profile_stack(profile, id);
		node.parent = twins[node.parent];
		twins[id] = has_own[node.frame] ? profile_add_stack(profile, &node) : node.parent;
	}

	uint32_t marker = add_marker(analysis);
	for (uint32_t id = 0; id < nr_stacks; id++)
		twins[id] = twins[id] ?: marker;
	analysis_move_costs(analysis, twins, nr_stacks, true);
	if (costs_reach(analysis, analysis_stack_costs(analysis, marker), 100))
		feedback_note(analysis->feedback,
			      "an event has no sample in own code; --own=GLOB says which files, "
			      "programs or functions are yours");
}

bool own_is_charged(const struct analysis *analysis)
{
	return analysis->internal->own_stacks;
}
