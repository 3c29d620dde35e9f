// What the kernel has counted for the events of a set, open or closed.
#include "capture/samplers/perf/event_set.h"

#include <unistd.h>

#include "base/os/file.h"
#include "base/os/locker.h"
#include "capture/record/supervisor/outlet.h"
#include "capture/target/clock.h"
#include "capture/target/cpus.h"

/** Of an open event and all that inherited it. */
struct event_counts {
	uint64_t value, enabled, running;
	uint64_t lost; // 0 if the kernel does not say
};

static struct event_counts read_counts(const struct open_event *event)
{
	struct event_counts counts = { 0 };
	AUTO_CLOSE int loan = -1;
	int fd = locker_borrow(event->fd, &loan);
	return read(fd, &counts, sizeof(counts)) > 0 ? counts : (struct event_counts){ 0 };
}

/** The caller frees the result, which has an element for each of @events. */
static struct event_counts *read_all_counts(const GArray *events)
{
	g_autofree struct locker_reading *readings =
		locker_read_all(events, offsetof(struct open_event, fd));
	struct event_counts *counts = g_new(struct event_counts, events->len);
	for (unsigned i = 0; i < events->len; i++)
		memcpy(&counts[i], readings[i].words, sizeof(*counts));
	return counts;
}

static uint64_t sum_lost(const GArray *events)
{
	g_autofree struct event_counts *counts = read_all_counts(events);
	uint64_t lost = 0;
	for (unsigned i = 0; i < events->len; i++)
		lost += counts[i].lost;
	return lost;
}

static void add_counts(const struct sampler *sampler, struct open_event *opened,
		       struct event_counts own, struct sampler_counts *counts)
{
	// Now and then the kernel adds all the time since boot to that of a new cgroup's event.
	int64_t age = clock_now() - opened->cgroup_since;
	if (opened->cgroup_since && own.enabled > (uint64_t)(age + age / 100 + MILLISECOND))
		opened->has_wrong_times = true;
	if (opened->has_wrong_times)
		own.enabled = own.running = 0;
	if (opened->event == TRACKER) {
		int64_t running = (int64_t)own.running;
		counts->lacks_times |= opened->has_wrong_times;
		counts->followed += running;
		counts->followed_here += cpus_has(sampler->cpus, opened->cpu) ? running : 0;
	} else if (opened->event <= sampler->plan->events->len &&
		   planned_event_is_counted(plan_event(sampler->plan, opened->event - 1))) {
		struct event_sums *sums = &counts->events[opened->event - 1];
		sums->count += (int64_t)own.value;
		sums->enabled += (int64_t)own.enabled;
		sums->running += (int64_t)own.running;
	}
}

static void add_all_counts(const struct sampler *sampler, const GArray *events,
			   struct sampler_counts *counts)
{
	g_autofree struct event_counts *all = read_all_counts(events);
	for (unsigned i = 0; i < events->len; i++)
		add_counts(sampler, &g_array_index(events, struct open_event, i), all[i], counts);
}

void event_set_count(const struct sampler *sampler, struct sampler_counts *counts)
{
	const struct event_set *set = (const struct event_set *)sampler;
	EVENT_SET_LOCKED(set);
	counts->lacks_times = set->closed.lacks_times;
	counts->followed = set->closed.followed;
	counts->followed_here = set->closed.followed_here;
	memcpy(counts->events, set->closed.events,
	       sampler->plan->events->len * sizeof(*counts->events));
	add_all_counts(sampler, set->events, counts);
	add_all_counts(sampler, set->late_events, counts);
	counts->are_sound = !set->may_overlap;
	counts->has_kept_tasks = event_set_has_family(set) && !sampler->outlet->escapes;
}

uint64_t event_set_count_lost(const struct sampler *sampler)
{
	const struct event_set *set = (const struct event_set *)sampler;
	return set->nr_lost + sum_lost(set->events) + sum_lost(set->late_events);
}

void event_set_retire(struct event_set *set, struct open_event *event)
{
	EVENT_SET_LOCKED(set);
	struct event_counts counts = read_counts(event);
	set->nr_lost += counts.lost;
	add_counts(&set->sampler, event, counts, &set->closed);
	locker_discard(&event->fd);
}
