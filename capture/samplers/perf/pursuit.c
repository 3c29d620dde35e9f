#include "capture/samplers/perf/pursuit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/quantity.h"
#include "capture/kernel/features.h"
#include "capture/record/meter/cpu_time.h"
#include "capture/target/cgroup_search.h"
#include "capture/target/clock.h"
#include "capture/target/escape.h"
#include "capture/target/name_search.h"
#include "capture/target/tasks.h"

#define LOOK_INTERVAL (20 * MILLISECOND)

/** A cgroup that has events, from when it is made until it is removed. */
struct life {
	int fd;
	ino_t inode;
	struct id_range events;
};

struct pursuit {
	struct event_set *set;
	struct feedback *feedback;
	struct cgroup_search *cgroups; // or else
	struct name_search *names;
	GArray *lives;
	GArray *doubtful; // of struct named_process: they may turn out to have inherited events
	int64_t looked;
	int64_t began; // when sampling had surely started, or 0
	unsigned nr_starts;
	int64_t missed; // CPU time
	unsigned escapes;
};

static void end_life(struct life *life)
{
	fd_clear(&life->fd);
}

static bool is_known(const struct pursuit *pursuit, ino_t inode)
{
	for (unsigned i = 0; i < pursuit->lives->len; i++)
		if (g_array_index(pursuit->lives, struct life, i).inode == inode)
			return true;
	return false;
}

/** Adds the next new cgroup that the search has, without events. Returns NULL after the last. */
static struct life *begin_life(struct pursuit *pursuit)
{
	for (;;) {
		AUTO_CLOSE int fd = cgroup_search_next(pursuit->cgroups);
		struct stat status;
		if (fd < 0)
			return NULL;
		if (fstat(fd, &status) || is_known(pursuit, status.st_ino))
			continue;
		struct life life = { fd_steal(&fd), status.st_ino };
		g_array_append_val(pursuit->lives, life);
		return &g_array_index(pursuit->lives, struct life, pursuit->lives->len - 1);
	}
}

static bool is_removed(const struct life *life)
{
	return faccessat(life->fd, "cgroup.procs", F_OK, 0);
}

static void add_members(const struct life *life, GArray *processes)
{
	g_autoptr(GArray) members = cgroup_list_processes(life->fd);
	g_array_append_vals(processes, members->data, members->len);
}

/** Tells the meter of a @pid, or of the @cgroup, that had @used so much CPU time, at most @since.
 */
static void announce(struct pursuit *pursuit, pid_t pid, int cgroup, int64_t used, int64_t since)
{
	int64_t parallelism = pursuit->set->sampler.cpus->len;
	if (pid) {
		g_autoptr(GArray) threads = tasks_list_threads(pid);
		parallelism = MIN(parallelism, MAX(threads->len, 1));
	}
	int64_t most =
		pursuit->began ? (clock_now() - MAX(since, pursuit->began)) * parallelism : 0;
	struct arrival *arrival = g_new(struct arrival, 1);
	*arrival = (struct arrival){ pid, pid ? -1 : fcntl(cgroup, F_DUPFD_CLOEXEC, 0),
				     MIN(used, most) };
	pursuit->missed += arrival->missed;
	if (arrival->missed)
		pursuit->escapes |= ESCAPE_BIT(ESCAPE_START_FOLLOWED);
	pursuit->set->sampler.has_found_service = true;
	g_async_queue_push(pursuit->set->sampler.arrivals, arrival);
}

static void note_refusal(struct pursuit *pursuit, const GError *error)
{
	pursuit->escapes |= ESCAPE_BIT(ESCAPE_START_MISSED);
	feedback_note(pursuit->feedback, "a start of the service cannot be recorded: %s",
		      error->message);
}

static void follow_cgroups(struct pursuit *pursuit, GArray *followed)
{
	for (struct life *life; (life = begin_life(pursuit));) {
		g_autoptr(GError) error = NULL;
		if (!event_set_add_cgroup(pursuit->set, life->fd, &life->events, &error))
			note_refusal(pursuit, error);
		struct cpu_time used = { 0 };
		cgroup_time_read(life->fd, &used);
		announce(pursuit, 0, life->fd, used.all, 0);
		add_members(life, followed);
		pursuit->nr_starts++;
	}
	if (cgroup_search_has_missed(pursuit->cgroups)) {
		pursuit->escapes |= ESCAPE_BIT(ESCAPE_START_MISSED);
		feedback_note(pursuit->feedback, "%s", escape_text(ESCAPE_START_MISSED));
	}
	for (unsigned i = pursuit->lives->len; i--;) {
		const struct life *life = &g_array_index(pursuit->lives, struct life, i);
		if (is_removed(life)) {
			event_set_drop(pursuit->set, life->events);
			g_array_remove_index_fast(pursuit->lives, i);
		}
	}
}

static bool follow_process(struct pursuit *pursuit, struct lookout *lookout, pid_t pid,
			   int64_t since, GArray *followed)
{
	g_autoptr(GError) error = NULL;
	if (!event_set_add_process(pursuit->set, pid, &error)) {
		if (error)
			note_refusal(pursuit, error);
		return false;
	}
	int64_t used = task_cpu_time(pid);
	announce(pursuit, pid, -1, MAX(used, 0), since);
	lookout_add(lookout, pid);
	g_array_append_val(followed, pid);
	return true;
}

/** The process itself comes first, since finding its descendants takes long. */
static void follow_family(struct pursuit *pursuit, struct lookout *lookout,
			  const struct named_process *root, GArray *followed)
{
	if (lookout_knows(lookout, root->pid) ||
	    !follow_process(pursuit, lookout, root->pid, root->since, followed))
		return;
	pursuit->nr_starts++;
	g_autoptr(GArray) family = lookout_list_unseen_family(lookout, root->pid);
	for (unsigned i = 1; i < family->len; i++)
		g_array_append_vals(
			pursuit->doubtful,
			&(struct named_process){ g_array_index(family, pid_t, i), root->since }, 1);
}

/** A child that has inherited events shows that in the next pass, by the record of its birth. */
static void follow_names(struct pursuit *pursuit, struct lookout *lookout, int64_t now,
			 GArray *followed)
{
	g_autoptr(GArray) ripe = g_steal_pointer(&pursuit->doubtful);
	pursuit->doubtful = g_array_new(false, false, sizeof(struct named_process));
	unsigned nr_starts = pursuit->nr_starts;
	for (unsigned i = 0; i < ripe->len; i++) {
		const struct named_process *child = &g_array_index(ripe, struct named_process, i);
		if (i + 1 == ripe->len) // one search finds what any has forked meanwhile
			follow_family(pursuit, lookout, child, followed);
		else if (!lookout_knows(lookout, child->pid))
			follow_process(pursuit, lookout, child->pid, child->since, followed);
	}
	pursuit->nr_starts = nr_starts;
	if (now - pursuit->looked < LOOK_INTERVAL)
		return;
	pursuit->looked = now;
	g_autoptr(GArray) found = name_search_step(pursuit->names, now);
	for (unsigned i = 0; i < found->len; i++) {
		const struct named_process *one = &g_array_index(found, struct named_process, i);
		struct task_stat stat;
		if (task_read_stat(one->pid, &stat) && lookout_knows(lookout, stat.parent))
			g_array_append_vals(pursuit->doubtful, one, 1);
		else
			follow_family(pursuit, lookout, one, followed);
	}
}

unsigned pursuit_end_pass(struct pursuit *pursuit, struct lookout *lookout, int64_t now,
			  GArray *followed)
{
	if (pursuit->cgroups)
		cgroup_search_update(pursuit->cgroups, now);
	pursuit->escapes = 0;
	if (!pursuit->set->sampler.has_started)
		return 0;
	pursuit->began = pursuit->began ?: now;
	event_set_forget_closed(pursuit->set);
	if (pursuit->cgroups)
		follow_cgroups(pursuit, followed);
	else
		follow_names(pursuit, lookout, now, followed);
	return pursuit->escapes;
}

int64_t pursuit_next_pass(const struct pursuit *pursuit)
{
	if (!pursuit->set->sampler.has_started)
		return clock_now() + LOOK_INTERVAL;
	if (pursuit->cgroups)
		return INT64_MAX;
	return pursuit->doubtful->len ? 0 : pursuit->looked + LOOK_INTERVAL;
}

void pursuit_sum_up(const struct pursuit *pursuit)
{
	quantity_text starts;
	if (pursuit->missed)
		feedback_note(
			pursuit->feedback,
			"in %s of the service, %.1f ms of CPU time passed before it was noticed",
			quantity_counted(starts, pursuit->nr_starts, "start"),
			(double)pursuit->missed / MILLISECOND);
}

/** The kernel cannot be asked without a cgroup, and the service may be down for hours. */
static bool check_privilege(GError **error)
{
	long paranoid = kernel_features()->paranoid;
	if (paranoid <= 0 || kernel_grants_monitoring())
		return true;
	return fail(
		error, ERROR_DENIED,
		"kernel.perf_event_paranoid is %ld, which forbids watching a unit or a "
		"container. Run as root or with CAP_PERFMON, or use --comm for your own processes",
		paranoid);
}

static bool open_cgroups(struct pursuit *pursuit, GError **error)
{
	struct sampler *sampler = &pursuit->set->sampler;
	if (!check_privilege(error) ||
	    !(pursuit->cgroups =
		      cgroup_search_new(&sampler->plan->options->target, pursuit->feedback, error)))
		return false;
	int notices = cgroup_search_descriptor(pursuit->cgroups);
	if (notices >= 0)
		g_array_append_val(sampler->descriptors, notices);
	for (struct life *life; (life = begin_life(pursuit));) {
		if (!event_set_add_cgroup(pursuit->set, life->fd, &life->events, error) &&
		    !is_removed(life))
			return false;
		g_clear_error(error);
		announce(pursuit, 0, life->fd, 0, 0);
		add_members(life, sampler->processes);
	}
	return true;
}

static bool open_names(struct pursuit *pursuit, GError **error)
{
	struct sampler *sampler = &pursuit->set->sampler;
	const char *name = sampler->plan->options->target.comm;
	if (!(pursuit->names = name_search_new(name, error)))
		return false;
	g_autofree char *hint = NULL;
	g_autoptr(GArray) roots = name_search_all(pursuit->names, &hint);
	if (!roots->len) {
		feedback_note(pursuit->feedback, "no process is named %s%s; waiting for one", name,
			      hint);
		return true;
	}
	if (!event_set_add_families(pursuit->set, roots, pursuit->feedback, error))
		return false;
	for (unsigned i = 0; i < sampler->processes->len; i++)
		announce(pursuit, g_array_index(sampler->processes, pid_t, i), -1, 0, 0);
	return true;
}

struct pursuit *pursuit_new(struct event_set *set, struct feedback *feedback, GError **error)
{
	struct pursuit *pursuit = g_new(struct pursuit, 1);
	*pursuit = (struct pursuit){
		set, feedback, .lives = g_array_new(false, false, sizeof(struct life)),
		.doubtful = g_array_new(false, false, sizeof(struct named_process))
	};
	g_array_set_clear_func(pursuit->lives, (GDestroyNotify)end_life);
	set->sampler.arrivals = g_async_queue_new_full((GDestroyNotify)arrival_free);
	if (!(set->sampler.plan->options->target.comm ? open_names : open_cgroups)(pursuit, error))
		g_clear_pointer(&pursuit, pursuit_free);
	return pursuit;
}

void pursuit_free(struct pursuit *pursuit)
{
	g_clear_pointer(&pursuit->set->sampler.arrivals, g_async_queue_unref);
	g_clear_pointer(&pursuit->cgroups, cgroup_search_free);
	g_clear_pointer(&pursuit->names, name_search_free);
	g_array_unref(pursuit->lives);
	g_array_unref(pursuit->doubtful);
	g_free(pursuit);
}
