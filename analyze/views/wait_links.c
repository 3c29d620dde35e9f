#include "analyze/views/wait_links.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/charging/wait_callers.h"
#include "analyze/events/wall.h"
#include "archive/model/waiting.h"
#include "base/hash.h"
#include "base/row_map.h"
#include "base/sorted.h"

#define SEAM 2000 // nanoseconds between the parts of a wait in two rotated archives

/** The moment at which a wait ended. */
struct ending {
	int64_t time;
	uint32_t source;
	int32_t tid;
};

struct waker {
	uint32_t stack;
	bool is_selected;
};

/** The parts so far of a thread's latest wait. */
struct pending {
	uint32_t stack, lock, thread;
	int64_t end;	  // as a date
	struct cost cost; // in the selected time
	bool is_selected;
};

struct link_key {
	uint32_t waiter, waker, lock, ended_by; // the second is one more than it stands for, or 0
	uint32_t is_idle;
};

struct joiner {
	const struct analysis *analysis;
	const struct thread_times *times;
	struct wait_links *result;
	uint32_t *sites;	 // by stack, if links are folded
	struct table keys;	 // of the links
	struct row_map wakers;	 // by ending
	struct row_map pendings; // by process and tid
};

/** The value's string, or 0. */
static uint32_t find_label(const struct profile *profile, uint32_t labels, const char *key)
{
	for (; labels; labels = profile_label(profile, labels)->rest)
		if (g_str_equal(profile_string(profile, profile_label(profile, labels)->key), key))
			return profile_label(profile, labels)->value;
	return 0;
}

static struct ending ending_of(const struct profile *profile, const struct sample *sample,
			       int32_t tid)
{
	return (struct ending){ (int64_t)((uint64_t)sample->time + sample->duration),
				profile_series(profile, sample->series)->source, tid };
}

static void add_waker(struct joiner *joiner, const struct sample *sample)
{
	const struct profile *profile = joiner->analysis->profile;
	const char *tid = profile_string(profile, find_label(profile, sample->labels, LABEL_WOKE));
	struct ending ending = ending_of(profile, sample, (int32_t)strtol(tid, NULL, 10));
	*(struct waker *)row_map_get(&joiner->wakers, &ending) =
		(struct waker){ analysis_shown_stack(joiner->analysis, sample->stack),
				analysis_selects_place(joiner->analysis, sample) };
}

static const char *describe_cause(const struct joiner *joiner, uint32_t ended_by)
{
	const char *word = analysis_text(joiner->analysis, ended_by);
	if (!*word)
		return joiner->result->has_wakers ? "[no end seen]" : "";
	if (g_str_equal(word, ENDED_BY_THREAD))
		word = ENDED_BY_UNKNOWN;
	else if (g_str_equal(word, ENDED_BY_OTHER))
		word = "timer, interrupt, outsider or exit";
	g_autofree char *words = g_str_has_prefix(word, ENDED_BY_OUTSIDER)
					 ? g_strconcat("[outside the target]",
						       word + strlen(ENDED_BY_OUTSIDER), NULL)
					 : g_strconcat("[", word, "]", NULL);
	return string_set_keep(joiner->result->words, words);
}

static uint32_t fold(const struct joiner *joiner, uint32_t stack)
{
	return joiner->sites ? joiner->sites[stack] : stack;
}

static void add_link(struct joiner *joiner, struct pending *wait, const struct waker *waker,
		     uint32_t ended_by)
{
	struct cost cost = wait->cost;
	bool is_selected = wait->is_selected || (waker && waker->is_selected);
	wait->cost = (struct cost){ 0 };
	wait->is_selected = false;
	if (!is_selected || !cost.weight)
		return;
	const struct thread_times *times = joiner->times;
	uint32_t place = times ? times->places[wait->thread] : 0;
	struct link_key key = {
		fold(joiner, wait->stack), waker ? fold(joiner, waker->stack) + 1 : 0, wait->lock,
		waker ? 0 : ended_by,
		place && g_array_index(times->threads, struct thread_time, place - 1).is_idle
	};
	GArray *links = joiner->result->links;
	uint32_t id = table_intern(&joiner->keys, &key);
	if (id > links->len) {
		struct wait_link link = { key.waiter, waker ? key.waker - 1 : 0, key.is_idle,
					  analysis_text(joiner->analysis, wait->lock),
					  waker ? NULL : describe_cause(joiner, ended_by) };
		g_array_append_val(links, link);
	}
	cost_add(&g_array_index(links, struct wait_link, id - 1).cost, cost);
	joiner->result->total = (int64_t)((uint64_t)joiner->result->total + cost.weight);
}

static struct pending *pending_of(struct joiner *joiner, uint32_t thread)
{
	uint32_t key[] = { analysis_process(joiner->analysis, thread),
			   profile_thread(joiner->analysis->profile, thread)->tid };
	return row_map_get(&joiner->pendings, key);
}

/** A long wait is saved in parts, and only its last says what ended it. */
static void add_wait(struct joiner *joiner, const struct sample *sample)
{
	const struct analysis *analysis = joiner->analysis;
	const struct profile *profile = analysis->profile;
	struct ending ending =
		ending_of(profile, sample, profile_thread(profile, sample->thread)->tid);
	uint64_t origin = profile_source(profile, ending.source)->start_time;
	struct pending *wait = pending_of(joiner, sample->thread);
	if (origin + sample->time - wait->end + SEAM > 2 * SEAM)
		add_link(joiner, wait, NULL, 0);
	wait->stack = analysis_shown_stack(joiner->analysis, sample->stack);
	wait->thread = sample->thread;
	wait->lock = find_label(profile, sample->labels, LABEL_LOCK);
	wait->end = (int64_t)(origin + ending.time);
	wait->is_selected |= analysis_selects_place(analysis, sample);
	wait->cost.samples = 1;
	cost_add(&wait->cost,
		 (struct cost){ 0, analysis_selected_part(analysis, ending.source, sample->time,
							  sample->duration, sample->values[0]) });
	uint32_t ended_by = find_label(profile, sample->labels, LABEL_ENDED_BY);
	uint32_t id = ended_by ? table_find(&joiner->wakers.keys, &ending) : 0;
	if (ended_by || !joiner->result->has_wakers)
		add_link(joiner, wait, id ? row_map_at(&joiner->wakers, id) : NULL, ended_by);
}

/** Returns whether there is such an event. */
static bool visit(struct joiner *joiner, const char *event,
		  void (*add)(struct joiner *, const struct sample *))
{
	const struct profile *profile = joiner->analysis->profile;
	g_autofree bool *is_wanted = g_new0(bool, profile_len(profile, TABLE_SERIES));
	bool has_event = false;
	profile_for_each(profile, TABLE_SERIES, id)
		has_event |= is_wanted[id] =
			series_is_waiting(profile, profile_series(profile, id), event);
	struct sample_reader reader;
	for (sample_reader_init(&reader, &profile->samples);
	     has_event && sample_reader_next(&reader);)
		if (is_wanted[reader.sample.series])
			add(joiner, &reader.sample);
	return has_event;
}

/** Gives each stack the first of the sites that have its site's function and line. */
static uint32_t *find_lines(const struct analysis *analysis)
{
	uint32_t *sites = wait_callers_sites(analysis);
	g_auto(RowMap) firsts; // one more than the site
	row_map_init(&firsts, 3 * sizeof(uint32_t), sizeof(uint32_t));
	for (uint32_t id = 0; id < profile_len(analysis->profile, TABLE_STACK); id++) {
		const struct site *site = &analysis->sites[sites[id]];
		uint32_t *first =
			row_map_get(&firsts, (uint32_t[]){ site->routine, site->file, site->line });
		*first = *first ?: sites[id] + 1;
		sites[id] = *first - 1;
	}
	return sites;
}

static int compare_links(const void *left, const void *right)
{
	const struct wait_link *a = left, *b = right;
	return (a->is_idle - b->is_idle) ?: COMPARE(b->cost.weight, a->cost.weight);
}

bool wait_links_exist(const struct profile *profile)
{
	profile_for_each(profile, TABLE_SERIES, id)
		if (series_is_waiting(profile, profile_series(profile, id), EVENT_BLOCKED))
			return true;
	return false;
}

struct wait_links *wait_links_build(const struct analysis *analysis,
				    const struct thread_times *times, bool is_folded)
{
	if (!wait_links_exist(analysis->profile))
		return NULL;
	struct wait_links *links = g_new0(struct wait_links, 1);
	links->links = g_array_new(false, false, sizeof(struct wait_link));
	links->words = string_set_new();
	g_autofree uint32_t *sites = is_folded ? find_lines(analysis) : NULL;
	struct joiner joiner = { analysis, times, links, sites };
	row_map_init(&joiner.wakers, sizeof(struct ending), sizeof(struct waker));
	row_map_init(&joiner.pendings, 2 * sizeof(uint32_t), sizeof(struct pending));
	table_init(&joiner.keys, sizeof(struct link_key));

	links->has_wakers = visit(&joiner, EVENT_WAKERS, add_waker);
	visit(&joiner, EVENT_BLOCKED, add_wait);
	for (uint32_t id = 1; id < joiner.pendings.keys.len; id++)
		add_link(&joiner, row_map_at(&joiner.pendings, id), NULL, 0);
	g_array_sort(links->links, compare_links);

	row_map_clear(&joiner.wakers);
	row_map_clear(&joiner.pendings);
	table_clear(&joiner.keys);
	return links;
}

void wait_links_free(struct wait_links *links)
{
	g_array_unref(links->links);
	g_hash_table_unref(links->words);
	g_free(links);
}
