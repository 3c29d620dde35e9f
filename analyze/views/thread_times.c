#include "analyze/views/thread_times.h"

#include <string.h>

#include "analyze/events/wall.h"
#include "analyze/names/short_names.h"
#include "analyze/tally/tally.h"
#include "archive/model/waiting.h"
#include "base/quantity.h"
#include "base/sorted.h"

// An idle thread runs for less than this part of its time, and waits for work in nearly all of it.
#define BUSY_SHARE 0.01
#define IDLE_SHARE 0.9
#define BUSY_WAKE_RATE 25 // a second; more than the timeouts of a pool

#define BY_LAST_FRAME NR_TIME_KINDS

enum purpose {
	FOR_WORK = 1 << 0,
	FOR_LOCK = 1 << 1,
	// Python builds its conditions, and so its queues, from locks.
	FOR_PYTHON_LOCK = 1 << 2,
	FOR_PYTHON_CONDITION = 1 << 3,
};

struct entry {
	struct thread_time time;
	int64_t for_work, nr_waits;
	uint32_t id;
};

static bool has_any(const char *name, const char *const *parts)
{
	while (*parts && !strstr(name, *parts))
		parts++;
	return *parts;
}

/** A futex that belongs to no lock is a condition or a semaphore, on which pools wait. */
static unsigned purpose_of(const struct routine *routine)
{
	static const char *const locks[] = { "mutex_lock",
					     "mutex_timedlock",
					     "mutex_clocklock",
					     "lll_lock_wait",
					     "rwlock",
					     "rwsem",
					     "futex_lock_pi",
					     "_contended",
					     "lock_slow",
					     "LockSlow",
					     "ReentrantLock",
					     "ReentrantReadWriteLock",
					     "StampedLock",
					     "LWLockAcquire",
					     "take_gil",
					     "ObjectMonitor::enter",
					     "ProcSleep",
					     "lock_inode_wait",
					     NULL };
	static const char *const work[] = {
		"futex_wait",	"futex_do_wait", "cond_wait",	      "cond_timedwait",
		"sem_wait",	"ep_poll",	 "epoll_wait",	      "epoll_pwait",
		"do_sys_poll",	"do_select",	 "_accept",	      "do_wait",
		"sigtimedwait", "sigsuspend",	 "sys_pause",	      "io_cqring_wait",
		"getevents",	"worker_thread", "smpboot_thread_fn", NULL
	};
	static const char *const python_locks[] = { "lock_PyThread_acquire_lock", "rlock_acquire",
						    "_thread_lock_acquire", "_thread_RLock_acquire",
						    NULL };
	static const char *const python_conditions[] = { "Condition.wait", "Thread.join",
							 "_shutdown", NULL };
	// A lock among its parameters or template arguments says nothing of what it waits for.
	g_autofree char *name = name_shorten(routine->full_name);
	return (has_any(name, locks) ? FOR_LOCK : 0) |
	       (has_any(name, python_locks) ? FOR_PYTHON_LOCK : 0) |
	       (has_any(name, python_conditions) ? FOR_PYTHON_CONDITION : 0) |
	       (has_any(name, work) ? FOR_WORK : 0);
}

static bool is_for_lock(unsigned purposes)
{
	return purposes & FOR_LOCK ||
	       (purposes & FOR_PYTHON_LOCK && !(purposes & FOR_PYTHON_CONDITION));
}

static uint8_t *find_purposes(const struct analysis *analysis)
{
	g_autofree uint8_t *of_routine = g_new(uint8_t, analysis->nr_routines);
	for (uint32_t i = 0; i < analysis->nr_routines; i++)
		of_routine[i] = purpose_of(&analysis->routines[i]);
	uint8_t *purposes = g_new0(uint8_t, profile_len(analysis->profile, TABLE_STACK));
	profile_for_each(analysis->profile, TABLE_STACK, id) {
		const struct stack *node = profile_stack(analysis->profile, id);
		const uint32_t *sites = &analysis->first_site[node->frame];
		purposes[id] = purposes[node->parent];
		for (uint32_t site = sites[0]; site < sites[1]; site++)
			purposes[id] |= of_routine[analysis->sites[site].routine];
	}
	return purposes;
}

/** Sets what each event adds to, or -1. Returns whether together they are wall time. */
static bool choose_events(const struct analysis *analysis, int *kinds)
{
	int of_kind[NR_TIME_KINDS + 1] = { -1, -1, -1, -1, -1 };
	for (int i = (int)analysis->nr_events - 1; i >= 0; i--) {
		const struct event *event = &analysis->events[i];
		kinds[i] = -1;
		if (series_is_clock(analysis->profile,
				    profile_series(analysis->profile, event->series)))
			of_kind[TIME_RUNNING] = i;
		else if (event_is(analysis, event, EVENT_RUNNABLE))
			of_kind[TIME_RUNNABLE] = i;
		else if (event_is(analysis, event, EVENT_BLOCKED))
			of_kind[TIME_BLOCKED] = i;
		else if (event_is(analysis, event, EVENT_WALL))
			of_kind[BY_LAST_FRAME] = i;
	}
	if (of_kind[TIME_RUNNING] >= 0 && of_kind[TIME_RUNNABLE] >= 0 && of_kind[TIME_BLOCKED] >= 0)
		of_kind[BY_LAST_FRAME] = -1;
	else if (of_kind[BY_LAST_FRAME] >= 0)
		of_kind[TIME_RUNNING] = of_kind[TIME_RUNNABLE] = of_kind[TIME_BLOCKED] = -1;
	else
		return false;
	for (int kind = 0; kind <= BY_LAST_FRAME; kind++)
		if (of_kind[kind] >= 0)
			kinds[of_kind[kind]] = kind;
	return true;
}

static enum time_kind kind_of(const struct analysis *analysis, int kind, uint32_t stack)
{
	const char *leaf =
		analysis_site_routine(analysis, analysis_leaf_site(analysis, stack))->name;
	if (g_str_equal(leaf, FRAME_NAME_THROTTLED))
		return TIME_THROTTLED;
	if (kind != BY_LAST_FRAME)
		return kind;
	return g_str_equal(leaf, FRAME_NAME_RUNNING)	? TIME_RUNNING
	       : g_str_equal(leaf, FRAME_NAME_RUNNABLE) ? TIME_RUNNABLE
							: TIME_BLOCKED;
}

static void add_to(int64_t *sum, int64_t more)
{
	*sum = (int64_t)((uint64_t)*sum + (uint64_t)more);
}

int64_t thread_time_wall(const struct thread_time *time)
{
	int64_t wall = 0;
	for (int kind = 0; kind < NR_TIME_KINDS; kind++)
		add_to(&wall, time->times[kind]);
	return wall;
}

static double active_time(const struct thread_time *time)
{
	return (double)thread_time_wall(time) - (double)time->times[TIME_BLOCKED];
}

static bool is_idle(const struct entry *entry)
{
	const struct thread_time *time = &entry->time;
	double wall = (double)thread_time_wall(time), blocked = (double)time->times[TIME_BLOCKED];
	if ((double)time->times[TIME_RUNNING] >= BUSY_SHARE * wall || blocked < wall / 2 ||
	    (double)time->on_locks > (1 - IDLE_SHARE) * blocked)
		return false;
	bool wakes_often =
		entry->nr_waits > 2 && (double)entry->nr_waits > BUSY_WAKE_RATE * wall / SECOND;
	return !active_time(time) ||
	       (!wakes_often && (double)entry->for_work >= IDLE_SHARE * blocked);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	double first = active_time(&a->time) + (double)a->time.on_locks;
	double second = active_time(&b->time) + (double)b->time.on_locks;
	return (a->time.is_idle - b->time.is_idle) ?: COMPARE(second, first);
}

/** Returns the entries by id, less one, and sets each thread's place to its id. */
static GArray *gather(const struct analysis *analysis, const struct tally *tally, const int *kinds,
		      struct thread_times *times)
{
	g_autofree uint8_t *purposes = find_purposes(analysis);
	GArray *entries = g_array_new(false, true, sizeof(struct entry));
	g_auto(Table) identities;
	table_init(&identities, 2 * sizeof(uint32_t));
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		const struct tally_key *key = &tally->keys[row];
		int32_t tid = profile_thread(analysis->profile, key->thread)->tid;
		if (tid <= 0) // the idle task, or a thread that has lost its ID in its exit
			continue;
		const struct process *process =
			profile_process(analysis->profile, analysis_process(analysis, key->thread));
		uint32_t id = table_intern(&identities, (uint32_t[]){ process->source, tid });
		g_array_set_size(entries, identities.len - 1);
		struct entry *entry = &g_array_index(entries, struct entry, id - 1);
		entry->id = times->places[key->thread] = id;
		entry->time.thread = MAX(entry->time.thread, key->thread);
		for (uint32_t event = 0; event < analysis->nr_events; event++) {
			int64_t weight = tally_costs(tally, row)[event].weight;
			if (kinds[event] < 0 || !weight)
				continue;
			enum time_kind kind = kind_of(analysis, kinds[event], key->stack);
			add_to(&entry->time.times[kind], weight);
			if (kind == TIME_BLOCKED)
				add_to(&entry->nr_waits, tally_costs(tally, row)[event].samples);
			if (kind == TIME_BLOCKED && purposes[key->stack] & ~FOR_PYTHON_CONDITION)
				add_to(is_for_lock(purposes[key->stack]) ? &entry->time.on_locks
									 : &entry->for_work,
				       weight);
		}
	}
	return entries;
}

static void arrange(const struct analysis *analysis, GArray *entries, struct thread_times *times)
{
	for (guint i = 0; i < entries->len; i++) {
		struct entry *entry = &g_array_index(entries, struct entry, i);
		entry->time.is_idle = is_idle(entry);
	}
	g_array_sort(entries, compare_entries);
	g_autofree uint32_t *places = g_new0(uint32_t, entries->len + 1);
	for (guint i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		if (!thread_time_wall(&entry->time))
			continue;
		places[entry->id] = g_array_append_val(times->threads, entry->time)->len;
		times->nr_idle += entry->time.is_idle;
		if (entry->time.is_idle)
			continue;
		for (int kind = 0; kind < NR_TIME_KINDS; kind++)
			add_to(&times->working.times[kind], entry->time.times[kind]);
		add_to(&times->working.on_locks, entry->time.on_locks);
	}
	profile_for_each(analysis->profile, TABLE_THREAD, id)
		times->places[id] = places[times->places[id]];
}

static void add_working_waits(const struct analysis *analysis, const struct tally *tally,
			      const int *kinds, struct thread_times *times)
{
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		const struct tally_key *key = &tally->keys[row];
		uint32_t place = times->places[key->thread];
		if (!place || g_array_index(times->threads, struct thread_time, place - 1).is_idle)
			continue;
		for (uint32_t event = 0; event < analysis->nr_events; event++)
			if (kinds[event] >= 0 &&
			    kind_of(analysis, kinds[event], key->stack) == TIME_BLOCKED)
				cost_add(&times->working_waits[key->stack],
					 tally_costs(tally, row)[event]);
	}
}

static const char *find_quota(const struct analysis *analysis)
{
	g_autoptr(Tally) tally = tally_build(analysis, TALLY_NO_STACK | TALLY_LABELS);
	uint32_t best = 0;
	int64_t most = 0;
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		const struct label *label =
			profile_label(analysis->profile, tally->keys[row].labels);
		if (!g_str_equal(profile_string(analysis->profile, label->key), LABEL_QUOTA))
			continue;
		for (uint32_t event = 0; event < analysis->nr_events; event++) {
			best = tally_costs(tally, row)[event].weight > most ? label->value : best;
			most = MAX(most, tally_costs(tally, row)[event].weight);
		}
	}
	return best ? analysis_text(analysis, best) : NULL;
}

struct thread_times *thread_times_build(const struct analysis *analysis)
{
	int kinds[LIMIT_EVENTS];
	if (!choose_events(analysis, kinds))
		return NULL;
	struct thread_times *times = g_new0(struct thread_times, 1);
	times->threads = g_array_new(false, false, sizeof(struct thread_time));
	times->places = g_new0(uint32_t, profile_len(analysis->profile, TABLE_THREAD));
	times->working_waits = g_new0(struct cost, profile_len(analysis->profile, TABLE_STACK));
	g_autoptr(Tally) tally = tally_build(analysis, TALLY_THREAD | TALLY_WHOLE_STACKS);
	g_autoptr(GArray) entries = gather(analysis, tally, kinds, times);
	arrange(analysis, entries, times);
	add_working_waits(analysis, tally, kinds, times);
	times->quota = times->working.times[TIME_THROTTLED] ? find_quota(analysis) : NULL;
	return times;
}

void thread_times_free(struct thread_times *times)
{
	g_array_unref(times->threads);
	g_free(times->places);
	g_free(times->working_waits);
	g_free(times);
}
