// Which functions to annotate when the user names none.
#include "analyze/tally/tally.h"
#include "analyze/views/annotate/annotate.h"
#include "analyze/views/ranking.h"
#include "archive/model/blobs.h"
#include "base/hash.h"
#include "base/sorted.h"

static int compare_heat(const void *left, const void *right, void *heats)
{
	double a = ((double *)heats)[*(const uint32_t *)left];
	double b = ((double *)heats)[*(const uint32_t *)right];
	return COMPARE(b, a);
}

static GArray *find_hottest(const struct analysis *analysis, uint32_t limit, double threshold,
			    bool only_named)
{
	size_t nr_events = analysis->nr_events;
	g_autofree struct cost *costs = g_new0(struct cost, analysis->nr_routines * nr_events + 1);
	g_autoptr(Tally) tally = tally_build(analysis, TALLY_LEAF_ONLY);
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		uint32_t site = analysis_leaf_site(analysis, tally->keys[row].stack);
		while (analysis->sites[site].inlined)
			site--;
		costs_add(analysis, &costs[analysis->sites[site].routine * nr_events],
			  tally_costs(tally, row));
	}

	// A routine's heat is its greatest share of any event, so that each event has its say.
	g_autofree double *heats = g_new0(double, analysis->nr_routines + 1);
	GArray *hottest = g_array_new(false, false, sizeof(uint32_t));
	for (uint32_t routine = 0; routine < analysis->nr_routines; routine++) {
		for (size_t event = 0; event < nr_events; event++) {
			double weight = costs[routine * nr_events + event].weight;
			double all = analysis->events[event].total.weight;
			heats[routine] = MAX(heats[routine], all ? 100 * weight / all : 0);
		}
		// Code without a name has instructions too. A marker is in no object.
		const struct routine *about = &analysis->routines[routine];
		bool wanted = about->named || (!only_named && *about->object_path);
		if (wanted && heats[routine] > 0 && heats[routine] >= threshold)
			g_array_append_val(hottest, routine);
	}
	g_array_sort_with_data(hottest, compare_heat, heats);
	return g_array_set_size(hottest, limit ? MIN(limit, hottest->len) : hottest->len);
}

GArray *annotation_hottest(const struct analysis *analysis, uint32_t limit, double threshold)
{
	return find_hottest(analysis, limit, threshold, false);
}

static void add_top_rows(const struct analysis *analysis, enum ranking_order order, uint32_t top,
			 bool *chosen, GArray *routines)
{
	struct ranking_options options = { { KEY_FUNCTION }, 1, order, .limit = top };
	g_autoptr(Ranking) table = ranking_build(analysis, &options);
	for (uint32_t row = 0; row < table->nr_rows; row++) {
		uint32_t routine = analysis->sites[table->rows[row].site].routine;
		if (!chosen[routine] && analysis->routines[routine].named)
			g_array_append_val(routines, routine);
		chosen[routine] = true;
	}
}

GArray *annotation_prominent(const struct analysis *analysis, uint32_t top)
{
	GArray *routines = find_hottest(analysis, top, 0, true);
	g_autofree bool *chosen = g_new0(bool, analysis->nr_routines);
	for (guint i = 0; i < routines->len; i++)
		chosen[g_array_index(routines, uint32_t, i)] = true;
	add_top_rows(analysis, ORDER_SELF, top, chosen, routines);
	add_top_rows(analysis, ORDER_TOTAL, top, chosen, routines);
	return routines;
}

static GHashTable *stored_source_paths(const struct analysis *analysis)
{
	GHashTable *paths = g_hash_table_new(hash_string, g_str_equal);
	profile_for_each(analysis->profile, TABLE_LINK, id) {
		const struct link *link = profile_link(analysis->profile, id);
		if (link->role == ROLE_SOURCE && blob_is_present(analysis->profile, link->blob))
			g_hash_table_add(paths, (char *)analysis_text(analysis, link->name));
	}
	return paths;
}

GArray *annotation_with_source(const struct analysis *analysis, const GArray *others, bool anywhere)
{
	GArray *routines = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GHashTable) stored = stored_source_paths(analysis);
	if (!anywhere && !g_hash_table_size(stored))
		return routines;
	g_autofree bool *passed_over = g_new0(bool, analysis->nr_routines);
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		const char *file = analysis->routines[i].file;
		passed_over[i] = anywhere ? !*file : !g_hash_table_contains(stored, file);
	}
	for (guint i = 0; i < others->len; i++)
		passed_over[g_array_index(others, uint32_t, i)] = true;
	add_top_rows(analysis, ORDER_TOTAL, 0, passed_over, routines);
	return routines;
}
