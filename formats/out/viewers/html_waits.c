#include "formats/out/viewers/html_waits.h"

#include "analyze/charging/own.h"
#include "analyze/charging/wait_callers.h"
#include "analyze/views/wait_links.h"

#define MOST_LINKS 2000

static void write_lane_times(struct json_stream *stream, const struct thread_times *times,
			     const struct sample_grid *grid)
{
	struct {
		struct cost times[NR_TIME_KINDS];
		bool has_work;
	} lanes[GRID_LANES] = { 0 };
	for (guint i = 0; times && i < times->threads->len; i++) {
		const struct thread_time *time =
			&g_array_index(times->threads, struct thread_time, i);
		uint32_t lane = grid->lane_of[time->thread];
		for (int kind = 0; kind < NR_TIME_KINDS; kind++)
			cost_add(&lanes[lane].times[kind], (struct cost){ 0, time->times[kind] });
		lanes[lane].has_work |= !time->is_idle;
	}
	json_stream_open_array(stream, "lane_times");
	for (guint i = 0; times && i < grid->lanes->len; i++) {
		json_t *split = json_array();
		for (int kind = 0; kind < NR_TIME_KINDS; kind++)
			json_array_append_new(split, json_integer(lanes[i].times[kind].weight));
		json_stream_put(stream, NULL,
				json_pack("{so sb}", "times", split, "idle", !lanes[i].has_work));
	}
	json_stream_close(stream);
}

static json_t *end_json(const struct analysis *analysis, struct sample_grid *grid,
			const uint32_t *callers, uint32_t stack)
{
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(uint32_t));
	analysis_stack_sites(analysis, stack, sites);
	json_t *functions = json_array();
	for (guint i = 0; i < sites->len; i++) {
		uint32_t routine = analysis->sites[g_array_index(sites, uint32_t, i)].routine;
		json_array_append_new(functions, json_integer(sample_grid_function(grid, routine)));
	}
	return json_pack("{si so}", "caller",
			 sample_grid_function(grid, analysis->sites[callers[stack]].routine),
			 "stack", functions);
}

void html_write_waits(struct json_stream *stream, const struct analysis *analysis,
		      struct sample_grid *grid)
{
	g_autoptr(ThreadTimes) times = thread_times_build(analysis);
	write_lane_times(stream, times, grid);
	g_autoptr(WaitLinks) links = wait_links_build(analysis, NULL, false);
	g_autofree uint32_t *callers = links ? wait_callers_sites(analysis) : NULL;
	json_stream_open_array(stream, "wait_links");
	for (guint i = 0; links && i < MIN(links->links->len, MOST_LINKS); i++) {
		const struct wait_link *link = &g_array_index(links->links, struct wait_link, i);
		if (!links->has_wakers && !*link->lock)
			continue;
		json_t *waiter = end_json(analysis, grid, callers, link->waiter);
		json_t *waker =
			link->cause ? json_null() : end_json(analysis, grid, callers, link->waker);
		json_stream_put(stream, NULL,
				json_pack("{sI ss ss so so}", "weight",
					  (json_int_t)link->cost.weight, "lock", link->lock,
					  "cause", link->cause ?: "", "waiter", waiter, "waker",
					  waker));
	}
	json_stream_close(stream);
}

static bool is_charged(const struct analysis *analysis, uint32_t event)
{
	return event_is_waiting(analysis, &analysis->events[event]) && !own_is_charged(analysis);
}

static bool has_charged(const struct analysis *analysis)
{
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		if (is_charged(analysis, event))
			return true;
	return false;
}

/** Sets the @ranks of those of the grid's functions that are routines of @side. */
static void rank_functions(const struct sample_grid *grid, const struct analysis *side,
			   uint8_t *ranks)
{
	g_autofree uint8_t *by_routine = wait_callers_rank(side);
	for (guint i = 0; i < grid->functions->len; i++) {
		const struct routine *routine = grid->functions->pdata[i];
		size_t index = ((uintptr_t)routine - (uintptr_t)side->routines) / sizeof(*routine);
		// A frame that names a state ends its stack, and keeps the cost.
		if (index < side->nr_routines)
			ranks[i] = routine_is_state(routine) ? WAIT_RANK_OWN : by_routine[index];
	}
}

void html_write_wait_ranks(struct json_stream *stream, const struct sample_grid *grid,
			   const struct analysis *baseline)
{
	const struct analysis *analysis = grid->analysis;
	json_t *charged = json_array(), *column = json_array();
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		json_array_append_new(charged, json_boolean(is_charged(analysis, event)));
	if (has_charged(analysis)) {
		g_autofree uint8_t *ranks = g_new0(uint8_t, grid->functions->len);
		rank_functions(grid, analysis, ranks);
		if (baseline)
			rank_functions(grid, baseline, ranks);
		for (guint i = 0; i < grid->functions->len; i++)
			json_array_append_new(column, json_integer(ranks[i]));
	}
	json_stream_put(stream, "charged", charged);
	json_stream_put(stream, "wait_ranks", column);
}

struct analysis *html_charge_waits(const struct analysis *analysis)
{
	struct analysis *charged = has_charged(analysis) ? analysis_new_part(analysis, NULL) : NULL;
	if (charged) {
		charged->feedback = analysis->feedback;
		wait_callers_charge(charged);
	}
	return charged;
}
