#include "analyze/views/lane_options.h"

#include "analyze/selection/selection.h"
#include "base/hash.h"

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
	// Thread 0 has the samples that are of no known thread.
	for (uint32_t id = 0; id < profile_len(profile, TABLE_THREAD); id++) {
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

/** The distinct values that name the threads of @lane, or NULL if some have no name. */
static GPtrArray *values_of(GArray *threads, uint32_t lane, size_t filter)
{
	g_autoptr(GPtrArray) values = g_ptr_array_new();
	g_autoptr(GHashTable) known = g_hash_table_new(hash_string, g_str_equal);
	for (guint i = 0; i < threads->len; i++) {
		const struct spelling *thread = &g_array_index(threads, struct spelling, i);
		const char *number = thread->numbers[filter];
		char *value = (char *)(*number ? number : thread->names[filter]);
		if (thread->lane != lane || !g_hash_table_add(known, value))
			continue;
		if (!*value || values->len == MOST_VALUES)
			return NULL;
		g_ptr_array_add(values, value);
	}
	return g_steal_pointer(&values);
}

static bool takes(const GPtrArray *values, const struct spelling *thread, size_t filter)
{
	const char *number = thread->numbers[filter];
	for (guint i = 0; i < values->len; i++)
		if (name_matches(values->pdata[i], thread->names[filter]) ||
		    (*number && name_matches(values->pdata[i], number)))
			return true;
	return false;
}

static GPtrArray *options_of(GArray *threads, uint32_t lane)
{
	g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) strangers = g_ptr_array_new();
	for (guint i = 0; i < threads->len; i++)
		if (g_array_index(threads, struct spelling, i).lane != lane)
			g_ptr_array_add(strangers, &g_array_index(threads, struct spelling, i));

	for (size_t filter = 0; strangers->len && filter < NR_TRIED; filter++) {
		g_autoptr(GPtrArray) values = values_of(threads, lane, filter);
		guint nr_before = strangers->len;
		for (guint i = nr_before; values && i--;)
			if (!takes(values, strangers->pdata[i], filter))
				g_ptr_array_remove_index_fast(strangers, i);
		for (guint i = 0; strangers->len < nr_before && i < values->len; i++)
			g_ptr_array_add(options, g_strconcat("--", filter_names[filters[filter]],
							     "=", values->pdata[i], NULL));
	}
	return strangers->len ? NULL : g_steal_pointer(&options);
}

static void options_free(void *options)
{
	if (options)
		g_ptr_array_unref(options);
}

GPtrArray *lane_options_find(const struct sample_grid *grid)
{
	g_autoptr(GArray) threads = spell_threads(grid);
	GPtrArray *lanes = g_ptr_array_new_with_free_func(options_free);
	for (uint32_t lane = 0; lane < grid->lanes->len; lane++)
		g_ptr_array_add(lanes, options_of(threads, lane));
	return lanes;
}
