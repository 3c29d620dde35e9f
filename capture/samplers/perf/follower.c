#include "capture/samplers/perf/follower.h"

#include "capture/target/clock.h"
#include "capture/target/cpus.h"
#include "capture/target/tasks.h"

// Nothing announces that a process has left a cgroup. Most that do are wrappers, and newly started.
#define CENSUS_INTERVAL (100 * MILLISECOND)
#define EARLY_CENSUS_INTERVAL (10 * MILLISECOND)
#define CPU_CHECK_INTERVAL (500 * MILLISECOND)
#define EARLY_TIME (250 * MILLISECOND)

// Each task that exits takes half a period with it, so this is a loss of about a twentieth.
#define SAMPLES_PER_EXIT 10
#define FEW_EXITS 50

void follower_init(struct follower *follower, struct event_set *set, struct feedback *feedback)
{
	*follower = (struct follower){ .set = set, .feedback = feedback };
	follower->online_cpus = g_array_ref(set->all_cpus);
	lookout_init(&follower->lookout);
	for (unsigned i = 0; event_set_has_family(set) && i < set->sampler.processes->len; i++)
		lookout_add(&follower->lookout, g_array_index(set->sampler.processes, pid_t, i))
			->is_enclosed = set->enclosure != NULL;
}

void follower_clear(struct follower *follower)
{
	lookout_clear(&follower->lookout);
	g_clear_pointer(&follower->online_cpus, g_array_unref);
}

void follower_see(struct follower *follower, const struct perf_event_header *record)
{
	const struct event_set *set = follower->set;
	if (event_set_has_family(set))
		lookout_see(&follower->lookout, record,
			    set->enclosure &&
				    !event_set_is_late(set, record_end_fields(record)->id));
}

static void tell(struct follower *follower, enum escape escape, const char *name)
{
	follower->escapes |= ESCAPE_BIT(escape);
	feedback_note(follower->feedback, "%s%s%s", name, *name ? ": " : "", escape_text(escape));
}

static bool follow_one(struct follower *follower, pid_t pid, GArray *followed)
{
	if (!event_set_follow(follower->set, pid))
		return false;
	lookout_add(&follower->lookout, pid)->is_enclosed = false;
	g_array_append_val(followed, pid);
	return true;
}

/** The process itself comes first, since finding its descendants takes long. */
static bool follow(struct follower *follower, pid_t pid, GArray *followed)
{
	if (!follow_one(follower, pid, followed))
		return false;
	g_autoptr(GArray) family = lookout_list_unseen_family(&follower->lookout, pid);
	for (unsigned i = 1; i < family->len; i++)
		follow_one(follower, g_array_index(family, pid_t, i), followed);
	return true;
}

/** Returns copies of the sightings of those who should be in the enclosure, and are not listed. */
static GArray *list_absent(const struct follower *follower)
{
	g_autoptr(GArray) members = cgroup_list_processes(follower->set->enclosure->fd);
	g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
	for (unsigned i = 0; i < members->len; i++)
		g_hash_table_add(present, GINT_TO_POINTER(g_array_index(members, pid_t, i)));
	GArray *absent = g_array_new(false, false, sizeof(struct sighting));
	GHashTableIter sightings;
	g_hash_table_iter_init(&sightings, follower->lookout.processes);
	for (void *pid, *value; g_hash_table_iter_next(&sightings, &pid, &value);) {
		const struct sighting *sighting = value;
		if (sighting->is_enclosed && !sighting_has_ended(sighting) &&
		    !g_hash_table_contains(present, pid))
			g_array_append_vals(absent, sighting, 1);
	}
	return absent;
}

static void look_after(struct follower *follower, const struct sighting *absent, GArray *followed)
{
	if (absent->was_gone) {
		// Had it exited inside, the record of that would have been read by now.
		g_hash_table_remove(follower->lookout.processes, GINT_TO_POINTER(absent->pid));
		bool was_killed_in_exec =
			absent->exited > absent->executed && sighting_is_within_exec(absent);
		if ((absent->born || absent->executed) && !was_killed_in_exec &&
		    !event_set_count_lost(&follower->set->sampler))
			tell(follower, ESCAPE_CGROUP_MISSED, absent->name);
	} else if (task_has_exited(absent->pid)) {
		lookout_add(&follower->lookout, absent->pid)->was_gone = true;
	} else if (enclosure_lacks(follower->set->enclosure, absent->pid) &&
		   follow(follower, absent->pid, followed)) {
		tell(follower, ESCAPE_CGROUP_FOLLOWED, absent->name);
	}
}

static int64_t next_census(const struct follower *follower)
{
	if (!follower->set->enclosure)
		return INT64_MAX;
	bool is_early = follower->counted < follower->lookout.last_start + EARLY_TIME;
	return follower->counted + (is_early ? EARLY_CENSUS_INTERVAL : CENSUS_INTERVAL);
}

static void check_cpus(struct follower *follower)
{
	GArray *online = cpus_select(NULL, NULL);
	if (!online)
		return;
	if (online->len > follower->online_cpus->len)
		tell(follower, ESCAPE_TO_NEW_CPU, "");
	g_array_unref(follower->online_cpus);
	follower->online_cpus = online;
}

GArray *follower_end_pass(struct follower *follower, int64_t now)
{
	GArray *followed = g_array_new(false, false, sizeof(pid_t));
	if (!follower->set->sampler.has_started)
		return followed;
	g_autoptr(GArray) dropped = lookout_end_pass(&follower->lookout);
	for (unsigned i = 0; i < dropped->len; i++) {
		const struct sighting *one = &g_array_index(dropped, struct sighting, i);
		tell(follower,
		     follow(follower, one->pid, followed) ? ESCAPE_SET_UID_FOLLOWED
							  : ESCAPE_SET_UID_MISSED,
		     one->name);
	}
	if (now >= next_census(follower)) {
		follower->counted = now;
		g_autoptr(GArray) absent = list_absent(follower);
		for (unsigned i = 0; i < absent->len; i++)
			look_after(follower, &g_array_index(absent, struct sighting, i), followed);
	}
	if (now - follower->cpus_checked >= CPU_CHECK_INTERVAL) {
		follower->cpus_checked = now;
		check_cpus(follower);
	}
	return followed;
}

int64_t follower_next_pass(const struct follower *follower)
{
	if (!follower->set->sampler.has_started)
		return INT64_MAX;
	return lookout_has_suspect(&follower->lookout) ? 0 : next_census(follower);
}

static bool has_periods(const struct plan *plan)
{
	for (unsigned i = 0; i < plan->events->len; i++)
		if (plan_event(plan, i)->period > 1 || plan_event(plan, i)->frequency > 1)
			return true;
	return false;
}

bool follower_advise(const struct follower *follower, uint64_t nr_samples)
{
	const struct event_set *set = follower->set;
	uint64_t nr_exits = follower->lookout.nr_exits;
	if (set->enclosure || target_is_service(&set->sampler.plan->options->target) ||
	    !has_periods(set->sampler.plan) ||
	    nr_exits < MAX(FEW_EXITS, nr_samples / SAMPLES_PER_EXIT))
		return false;
	feedback_note(follower->feedback,
		      "%" G_GUINT64_FORMAT
		      " threads and processes each ended with part of a period "
		      "unsampled. As root, --own-cgroup=yes samples those parts%s%s",
		      nr_exits, set->why_not_enclosed ? "; here, " : "",
		      set->why_not_enclosed ? set->why_not_enclosed : "");
	return true;
}
