#include "formats/out/viewers/html_lanes.h"

#include "analyze/selection/selection.h"

#define MOST_VALUES 1000 // of one option

// Tried in this order, each together with those before it.
static const enum filter filters[] = { FILTER_THREAD, FILTER_PROCESS, FILTER_HOST };
#define NR_TRIED G_N_ELEMENTS(filters)

/** What each filter takes for one thread. */
struct spelling {
	uint32_t lane;
	const char *names[NR_TRIED];
	char numbers[NR_TRIED][12]; // "" if unknown
};

static GArray *spell_threads(const struct sample_grid *grid)
{
	const struct analysis *analysis = grid->analysis;
	const struct profile *profile = analysis->profile;
	GArray *all = g_array_new(false, false, sizeof(struct spelling));
	profile_for_each(profile, TABLE_THREAD, id) {
		if (!grid->heats[id])
			continue;
		const struct thread *thread = profile_thread(profile, id);
		const struct process *process = profile_process(profile, thread->process);
		uint32_t host = profile_source(profile, process->source)->host;
		struct spelling spelling = { grid->lane_of[id],
					     { analysis_text(analysis, thread->name),
					       analysis_text(analysis, process->name),
					       analysis_text(analysis, host) } };
		int32_t ids[] = { thread->tid, process->pid };
		for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
			if (id && ids[i] != NUMBER_UNKNOWN)
				g_snprintf(spelling.numbers[i], sizeof(*spelling.numbers), "%d",
					   ids[i]);
		g_array_append_val(all, spelling);
	}
	return all;
}

/** An object whose keys name the threads of @lane, or NULL if some have no name. */
static json_t *values_of(GArray *threads, uint32_t lane, size_t filter)
{
	json_auto_t *values = json_object();
	for (guint i = 0; i < threads->len; i++) {
		const struct spelling *thread = &g_array_index(threads, struct spelling, i);
		const char *number = thread->numbers[filter];
		const char *value = *number ? number : thread->names[filter];
		if (thread->lane == lane &&
		    (!*value || json_object_set_new(values, value, json_null()) ||
		     json_object_size(values) > MOST_VALUES))
			return NULL;
	}
	return json_incref(values);
}

static bool takes(json_t *values, const struct spelling *thread, size_t filter)
{
	const char *number = thread->numbers[filter];
	for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at)) {
		const char *value = json_object_iter_key(at);
		if (name_matches(value, thread->names[filter]) ||
		    (*number && name_matches(value, number)))
			return true;
	}
	return false;
}

static json_t *options_of(GArray *threads, uint32_t lane)
{
	json_auto_t *options = json_array();
	g_autoptr(GPtrArray) strangers = g_ptr_array_new();
	for (guint i = 0; i < threads->len; i++)
		if (g_array_index(threads, struct spelling, i).lane != lane)
			g_ptr_array_add(strangers, &g_array_index(threads, struct spelling, i));

	for (size_t filter = 0; strangers->len && filter < NR_TRIED; filter++) {
		json_auto_t *values = values_of(threads, lane, filter);
		guint nr_before = strangers->len;
		for (guint i = nr_before; values && i--;)
			if (!takes(values, strangers->pdata[i], filter))
				g_ptr_array_remove_index_fast(strangers, i);
		if (strangers->len == nr_before)
			continue;
		for (void *at = json_object_iter(values); at;
		     at = json_object_iter_next(values, at))
			json_array_append_new(options,
					      json_sprintf("--%s=%s", filter_names[filters[filter]],
							   json_object_iter_key(at)));
	}
	return strangers->len ? json_null() : json_incref(options);
}

json_t *html_lane_options(const struct sample_grid *grid)
{
	g_autoptr(GArray) threads = spell_threads(grid);
	json_t *lanes = json_array();
	for (uint32_t lane = 0; lane < grid->lanes->len; lane++)
		json_array_append_new(lanes, options_of(threads, lane));
	return lanes;
}
