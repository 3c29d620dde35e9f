#include "capture/samplers/perf/event_set.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/locker.h"
#include "base/sorted.h"
#include "capture/record/supervisor/outlet.h"
#include "capture/target/clock.h"
#include "capture/target/cpus.h"
#include "capture/target/tasks.h"

#define SMALLEST_RING (512 * KIB) // by default; a limit on locked memory can make it less
#define LARGEST_RING (16 * MIB)
#define ALL_RINGS_SIZE (64 * MIB)
#define TRACKING_RING_SIZE (256 * KIB)
#define RING_FILLS_PER_SECOND 9 // so the drain may be late by about a tenth of a second
#define RATE_OF_PERIODS 4000	// a guess, for events that have no frequency
#define SAMPLE_BASE_SIZE 512
#define ATTACH_ROUNDS 3

static uint64_t wanted_ring_size(const struct event_set *set)
{
	const struct plan *plan = set->sampler.plan;
	uint64_t wanted = plan->options->buffer_size;
	if (!wanted) {
		for (unsigned i = TRACKER + 1; i < set->attrs->len; i++) {
			const struct perf_event_attr *attr = &attrs_at(set->attrs, i)->attr;
			enum wait_role role = attrs_at(set->attrs, i)->wait_role;
			if (role == WAIT_ROLE_SWITCHES || role == WAIT_ROLE_THINNED)
				continue;
			uint64_t rate = attr->freq ? attr->sample_freq : RATE_OF_PERIODS;
			if (!attr->freq && kernel_event_is_clock(attrs_at(set->attrs, i)->event))
				rate = MAX(rate, SECOND / attr->sample_period);
			wanted += rate * (plan->stack_size + SAMPLE_BASE_SIZE) /
				  RING_FILLS_PER_SECOND;
		}
		uint64_t share = ALL_RINGS_SIZE / set->ring_cpus->len;
		wanted = MIN(wanted, MIN(share, LARGEST_RING));
		wanted = MAX(wanted, MAX(set->least_default_ring, SMALLEST_RING));
	}
	return (uint64_t)1 << g_bit_storage(wanted - 1);
}

static bool open_ring_set(struct event_set *set, GArray *rings, const GArray *cpus, uint64_t size,
			  uint32_t wake_size, GError **error)
{
	for (unsigned i = 0; i < cpus->len; i++) {
		struct ring ring;
		if (!ring_open(&ring, attrs_at(set->attrs, TRACKER)->event,
			       g_array_index(cpus, int, i), size, wake_size, error))
			return false;
		g_array_append_val(rings, ring);
		g_array_append_val(set->sampler.descriptors, ring.fd);
	}
	return true;
}

/** Takes the largest rings that the limit on locked memory allows. */
static bool open_rings(struct event_set *set, struct feedback *feedback, GError **error)
{
	uint64_t page = getpagesize();
	uint64_t least = MAX(2 * (set->sampler.plan->stack_size + 4 * KIB), 4 * page);
	uint64_t wanted = wanted_ring_size(set);
	while (wanted < least)
		wanted *= 2;
	for (uint64_t size = wanted;; size /= 2) {
		g_autoptr(GError) failure = NULL;
		uint64_t tracking_size = MAX(MIN(size / 4, TRACKING_RING_SIZE), 2 * page);
		// Every record of a mapping wakes us, since its process may be about to exit.
		if (open_ring_set(set, set->tracking_rings, set->all_cpus, tracking_size, 1,
				  &failure) &&
		    open_ring_set(set, set->sample_rings, set->ring_cpus, size, size / 4,
				  &failure)) {
			if (size < wanted &&
			    (size <= wanted / 8 || set->sampler.plan->options->buffer_size))
				feedback_note(feedback,
					      "only %u KiB a CPU could be locked for samples, so "
					      "some may be lost; raise `ulimit -l`",
					      (unsigned)(size / KIB));
			return true;
		}
		if ((errno != EPERM && errno != ENOMEM) || size / 2 < least) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return false;
		}
		g_array_set_size(set->tracking_rings, 0);
		g_array_set_size(set->sample_rings, 0);
		g_array_set_size(set->sampler.descriptors, 0);
	}
}

static struct perf_event_attr attr_to_open(const struct event_set *set, uint32_t index,
					   const struct event_part *part, unsigned long flags)
{
	struct perf_event_attr attr = attrs_at(set->attrs, index)->attr;
	attr.type = part->attr.type;
	attr.config = part->attr.config;
	attr.config1 = part->attr.config1;
	attr.config2 = part->attr.config2;
	attr.precise_ip = part->attr.precise_ip;
	if (kernel_event_is_clock(attrs_at(set->attrs, index)->event))
		attrs_detune_clock(&attr);
	bool is_of_cgroup = flags & PERF_FLAG_PID_CGROUP;
	attr.inherit = event_set_has_family(set) && !is_of_cgroup;
	// Only a task's events can wait for its exec, and late ones have nothing to wait for.
	if (set->is_sealed || (is_of_cgroup && attr.enable_on_exec))
		attr.disabled = attr.enable_on_exec = 0;
	return attr;
}

/** Opens one part on each of its CPUs. A thread that has gone is no failure. */
static bool open_part(struct event_set *set, uint32_t index, const struct event_part *part,
		      pid_t pid, unsigned long flags, GError **error)
{
	const struct event_attr *planned = attrs_at(set->attrs, index);
	const GArray *cpus = index == TRACKER ? set->all_cpus : set->ring_cpus;
	const GArray *rings = index == TRACKER ? set->tracking_rings : set->sample_rings;
	struct perf_event_attr attr = attr_to_open(set, index, part, flags);
	int64_t now = clock_now();
	for (unsigned i = 0; i < cpus->len; i++) {
		int cpu = g_array_index(cpus, int, i);
		bool is_of_tasks = index == TRACKER || planned->wait_role;
		if (!event_part_covers(part, cpu) ||
		    (!is_of_tasks && !cpus_has(set->sampler.cpus, cpu)))
			continue;
		struct open_event opened = { .event = index,
					     .cpu = cpu,
					     .cgroup_since = flags & PERF_FLAG_PID_CGROUP ? now : 0,
					     .fd = kernel_event_open(planned->event, &attr, pid,
								     cpu, flags, error) };
		if (opened.fd < 0 && errno == ESRCH) {
			g_clear_error(error);
			return true;
		}
		if (opened.fd < 0)
			return false;
		if (planned->program &&
		    ioctl(opened.fd, PERF_EVENT_IOC_SET_BPF, planned->program)) {
			fd_clear(&opened.fd);
			return fail_errno(error,
					  "cannot give %s the BPF program; try --sampler perf",
					  planned->event->name);
		}
		bool joined = !ioctl(opened.fd, PERF_EVENT_IOC_ID, &opened.id) &&
			      !ioctl(opened.fd, PERF_EVENT_IOC_SET_OUTPUT,
				     g_array_index(rings, struct ring, i).fd);
		if (!joined) {
			fd_clear(&opened.fd);
			return fail_errno(error, "cannot give %s a buffer", planned->event->name);
		}
		opened.fd = locker_deposit(opened.fd);
		EVENT_SET_LOCKED(set);
		g_array_append_val(set->is_sealed ? set->late_events : set->events, opened);
	}
	return true;
}

static bool open_events(struct event_set *set, pid_t pid, unsigned long flags, GError **error)
{
	for (unsigned i = 0; i < set->attrs->len; i++) {
		const struct kernel_event *event = attrs_at(set->attrs, i)->event;
		for (unsigned part = 0; part < event->nr_parts; part++)
			if (!open_part(set, i, &event->parts[part], pid, flags, error))
				return false;
	}
	return true;
}

static bool attach_process(struct event_set *set, pid_t pid, GHashTable *attached, GError **error)
{
	g_autoptr(GArray) threads = tasks_list_threads(pid);
	for (unsigned i = 0; i < threads->len; i++) {
		pid_t tid = g_array_index(threads, pid_t, i);
		if (g_hash_table_add(attached, GINT_TO_POINTER(tid)) &&
		    !open_events(set, tid, 0, error))
			return false;
	}
	return true;
}

/** A descendant that belongs to another user is left out, with a note. */
static bool attach_family(struct event_set *set, unsigned nr_roots, GHashTable *attached,
			  struct feedback *feedback, GError **error)
{
	for (unsigned i = 0; i < set->sampler.processes->len; i++) {
		pid_t pid = g_array_index(set->sampler.processes, pid_t, i);
		g_autoptr(GError) failure = NULL;
		if (attach_process(set, pid, attached, &failure))
			continue;
		if (i < nr_roots || failure->code != ERROR_DENIED) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return false;
		}
		feedback_note_alike(feedback, "processes are left out",
				    "process %d is left out: %s", pid, failure->message);
	}
	return true;
}

/** The first @nr_needed of the @roots must not be refused. */
static bool attach(struct event_set *set, const pid_t *roots, unsigned nr_roots, unsigned nr_needed,
		   struct feedback *feedback, GError **error)
{
	// Threads inherit events only from a creator that has them, so look again for newcomers.
	g_autoptr(GHashTable) attached = g_hash_table_new(NULL, NULL);
	for (unsigned round = 0; round < ATTACH_ROUNDS; round++) {
		unsigned known = g_hash_table_size(attached);
		g_clear_pointer(&set->sampler.processes, g_array_unref);
		set->sampler.processes = tasks_list_family(roots, nr_roots);
		if (!attach_family(set, nr_needed, attached, feedback, error))
			return false;
		if (g_hash_table_size(attached) == known)
			break;
		set->may_overlap = round > 0;
	}
	feedback_sum_up(feedback);
	return set->events->len ||
	       fail(error, ERROR_NOT_FOUND, "process %d has already exited", roots[0]);
}

static bool can_be_enclosed(const struct event_set *set, GError **error)
{
	for (unsigned i = 0; i < set->attrs->len; i++)
		if (kernel_event_is_of_scheduler(attrs_at(set->attrs, i)->event) &&
		    !attrs_at(set->attrs, i)->wait_role)
			return fail(error, ERROR_UNSUPPORTED,
				    "a cgroup would miss the hits of %s in tasks outside it",
				    attrs_at(set->attrs, i)->event->name);
	return true;
}

/** On failure all is as it was. */
static bool enclose(struct event_set *set, const pid_t *roots, unsigned nr_roots, GError **error)
{
	bool is_command = set->sampler.plan->options->target.command;
	g_autoptr(Enclosure) enclosure =
		can_be_enclosed(set, error) ? enclosure_new(roots[0], error) : NULL;
	if (!enclosure || !open_events(set, enclosure->fd, PERF_FLAG_PID_CGROUP, error) ||
	    !(is_command ? enclosure_admit(enclosure, roots[0], error)
			 : enclosure_admit_families(enclosure, roots, nr_roots, error))) {
		g_array_set_size(set->events, 0);
		return false;
	}
	set->sampler.processes = is_command ? g_array_new(false, false, sizeof(pid_t))
					    : cgroup_list_processes(enclosure->fd);
	set->enclosure = g_steal_pointer(&enclosure);
	return true;
}

static bool open_family(struct event_set *set, const pid_t *roots, unsigned nr_roots,
			struct feedback *feedback, GError **error)
{
	const struct record_options *options = set->sampler.plan->options;
	if (options->own_cgroup == OWN_CGROUP_YES) {
		if (enclose(set, roots, nr_roots, error))
			return true;
		g_prefix_error(error, "cannot record with --own-cgroup=yes: ");
		return false;
	}
	if (!options->target.command)
		return attach(set, roots, nr_roots, nr_roots, feedback, error);
	g_autoptr(GError) obstacle = NULL;
	if (options->own_cgroup == OWN_CGROUP_AUTO && enclose(set, roots, nr_roots, &obstacle))
		return true;
	set->why_not_enclosed = obstacle ? g_strdup(obstacle->message) : NULL;
	set->sampler.processes = g_array_new(false, false, sizeof(pid_t));
	return open_events(set, roots[0], 0, error);
}

static bool open_processes(struct event_set *set, const struct target_options *target,
			   struct feedback *feedback, GError **error)
{
	g_autoptr(GArray) roots = tasks_find_processes(target->pids, target->nr_pids, error);
	return roots && open_family(set, (const pid_t *)roots->data, roots->len, feedback, error);
}

static void close_event(struct open_event *event)
{
	locker_discard(&event->fd);
}

/**
 * The worker needs an ID of each event, though the service may be down. These come from events on
 * ourselves, which are closed at once and also show that the kernel accepts them.
 */
static bool reserve_ids(struct event_set *set, GError **error)
{
	set->sampler.processes = g_array_new(false, false, sizeof(pid_t));
	bool are_accepted = open_events(set, 0, 0, error);
	for (unsigned i = 0; i < set->events->len; i++)
		close_event(&g_array_index(set->events, struct open_event, i));
	return are_accepted;
}

static bool open_target(struct event_set *set, pid_t command, struct feedback *feedback,
			GError **error)
{
	const struct target_options *target = &set->sampler.plan->options->target;
	if (target->command)
		return open_family(set, &command, 1, feedback, error);
	if (target->nr_pids)
		return open_processes(set, target, feedback, error);
	if (target_is_service(target))
		return reserve_ids(set, error);
	if (target->cgroup) {
		AUTO_CLOSE int cgroup = cgroup_open(target->cgroup, error);
		if (cgroup < 0 || !open_events(set, cgroup, PERF_FLAG_PID_CGROUP, error))
			return false;
		set->sampler.processes = cgroup_list_processes(cgroup);
		return true;
	}
	if (!open_events(set, -1, 0, error))
		return false;
	set->sampler.processes = tasks_list_processes();
	return true;
}

static GArray *new_array(size_t element_size, GDestroyNotify clear)
{
	GArray *array = g_array_new(false, false, element_size);
	g_array_set_clear_func(array, clear);
	return array;
}

DEFINE_RISING_ORDER(compare_ids, struct open_event, id)

bool event_set_open(struct event_set *set, pid_t command, struct feedback *feedback, GError **error)
{
	set->sampler.descriptors = g_array_new(false, false, sizeof(int));
	set->events = new_array(sizeof(struct open_event), (GDestroyNotify)close_event);
	set->late_events = new_array(sizeof(struct open_event), (GDestroyNotify)close_event);
	set->closed.events = g_new0(struct event_sums, set->sampler.plan->events->len);
	set->tracking_rings = new_array(sizeof(struct ring), (GDestroyNotify)ring_close);
	set->sample_rings = new_array(sizeof(struct ring), (GDestroyNotify)ring_close);
	set->all_cpus = cpus_select(NULL, error);
	if (!set->all_cpus)
		return false;
	const struct record_options *options = set->sampler.plan->options;
	set->sampler.cpus = cpus_select(options->target.cpus, error);
	// A wait may end on any CPU.
	set->ring_cpus = options->off_cpu ? set->all_cpus : set->sampler.cpus;
	if (!set->sampler.cpus || !open_rings(set, feedback, error) ||
	    !open_target(set, command, feedback, error))
		return false;
	set->sampler.is_per_task = event_set_has_family(set) && !set->enclosure;
	return true;
}

void event_set_seal(struct event_set *set)
{
	g_array_sort(set->events, compare_ids);
	set->is_sealed = true;
}

void event_set_close(struct event_set *set)
{
	g_clear_pointer(&set->attrs, g_array_unref);
	g_clear_pointer(&set->sampler.descriptors, g_array_unref);
	g_clear_pointer(&set->events, g_array_unref);
	g_clear_pointer(&set->late_events, g_array_unref);
	g_clear_pointer(&set->closed.events, g_free);
	g_clear_pointer(&set->enclosure, enclosure_free);
	g_clear_pointer(&set->why_not_enclosed, g_free);
	g_clear_pointer(&set->tracking_rings, g_array_unref);
	g_clear_pointer(&set->sample_rings, g_array_unref);
	g_clear_pointer(&set->sampler.processes, g_array_unref);
	g_clear_pointer(&set->all_cpus, g_array_unref);
	g_clear_pointer(&set->sampler.cpus, g_array_unref);
}

void event_set_disown(struct sampler *sampler)
{
	struct event_set *set = (struct event_set *)sampler;
	if (set->enclosure)
		enclosure_disown(set->enclosure);
	for (unsigned i = 0; i < set->events->len; i++)
		close_event(&g_array_index(set->events, struct open_event, i));
	for (unsigned i = 0; i < sampler->descriptors->len; i++)
		fd_clear(&g_array_index(sampler->descriptors, int, i));
}

static void control_all(const GArray *events, unsigned long request)
{
	locker_control_all(events, offsetof(struct open_event, fd), request);
}

void event_set_start(const struct sampler *sampler)
{
	const struct event_set *set = (const struct event_set *)sampler;
	EVENT_SET_LOCKED(set);
	control_all(set->events, PERF_EVENT_IOC_ENABLE);
}

void event_set_stop(const struct event_set *set)
{
	control_all(set->events, PERF_EVENT_IOC_DISABLE);
	control_all(set->late_events, PERF_EVENT_IOC_DISABLE);
}

static void pause_role(const struct event_set *set, const GArray *events, enum wait_role role,
		       bool is_paused)
{
	g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(struct open_event));
	for (unsigned i = 0; i < events->len; i++) {
		const struct open_event *event = &g_array_index(events, struct open_event, i);
		if (attrs_at(set->attrs, event->event)->wait_role == role)
			g_array_append_vals(chosen, event, 1);
	}
	control_all(chosen, is_paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE);
}

void event_set_pause(const struct event_set *set, enum wait_role role, bool is_paused)
{
	pause_role(set, set->events, role, is_paused);
	pause_role(set, set->late_events, role, is_paused);
}

const struct open_event *event_set_find(const struct event_set *set, uint64_t id)
{
	const GArray *events = event_set_is_late(set, id) ? set->late_events : set->events;
	return bsearch(&(struct open_event){ .id = id }, events->data, events->len,
		       sizeof(struct open_event), compare_ids);
}

/** An event hangs up once its thread and all that inherited it have exited. */
static bool has_ended(const struct open_event *event)
{
	AUTO_CLOSE int loan = -1;
	struct pollfd state = { .fd = locker_borrow(event->fd, &loan) };
	return event->fd < 0 || (poll(&state, 1, 0) > 0 && state.revents & POLLHUP);
}

static void close_ended_late_events(struct event_set *set)
{
	for (unsigned i = 0; i < set->late_events->len; i++) {
		struct open_event *event = &g_array_index(set->late_events, struct open_event, i);
		if (event->fd >= 0 && has_ended(event))
			event_set_retire(set, event);
	}
}

bool event_set_add_cgroup(struct event_set *set, int cgroup, struct id_range *ids, GError **error)
{
	const GArray *events = set->is_sealed ? set->late_events : set->events;
	unsigned before = events->len;
	bool is_whole = open_events(set, cgroup, PERF_FLAG_PID_CGROUP, error);
	*ids = (struct id_range){ 0 };
	if (events->len > before)
		*ids = (struct id_range){
			g_array_index(events, struct open_event, before).id,
			g_array_index(events, struct open_event, events->len - 1).id
		};
	return is_whole;
}

bool event_set_add_families(struct event_set *set, const GArray *roots, struct feedback *feedback,
			    GError **error)
{
	unsigned before = set->events->len;
	const pid_t *pids = (const pid_t *)roots->data;
	// If none could be had, a second try gives the reason.
	return attach(set, pids, roots->len, 0, feedback, error) &&
	       (set->events->len > before || attach(set, pids, roots->len, 1, feedback, error));
}

bool event_set_add_process(struct event_set *set, pid_t pid, GError **error)
{
	// IDs rise with time, so the events stay in order.
	unsigned before = set->late_events->len;
	g_autoptr(GHashTable) attached = g_hash_table_new(NULL, NULL);
	for (unsigned round = 0; round < ATTACH_ROUNDS; round++) {
		unsigned known = g_hash_table_size(attached);
		if (!attach_process(set, pid, attached, error))
			return false;
		if (g_hash_table_size(attached) == known)
			break;
		if (round)
			set->may_overlap = true;
	}
	close_ended_late_events(set);
	return set->late_events->len > before;
}

bool event_set_follow(struct event_set *set, pid_t pid)
{
	unsigned before = set->late_events->len;
	bool is_whole = event_set_add_process(set, pid, NULL);
	if (set->late_events->len > before)
		set->may_overlap = true;
	return is_whole;
}

void event_set_drop(struct event_set *set, struct id_range ids)
{
	GArray *events = event_set_is_late(set, ids.first) ? set->late_events : set->events;
	for (unsigned i = 0; i < events->len; i++) {
		struct open_event *event = &g_array_index(events, struct open_event, i);
		if (event->id >= ids.first && event->id <= ids.last)
			event_set_retire(set, event);
	}
}

void event_set_forget_closed(struct event_set *set)
{
	EVENT_SET_LOCKED(set);
	for (unsigned i = set->late_events->len; i--;)
		if (g_array_index(set->late_events, struct open_event, i).fd < 0)
			g_array_remove_index(set->late_events, i);
}

bool event_set_is_late(const struct event_set *set, uint64_t id)
{
	return set->late_events->len &&
	       id >= g_array_index(set->late_events, struct open_event, 0).id;
}

uint64_t event_set_early_id(const struct event_set *set, uint64_t id)
{
	const struct open_event *late = event_set_is_late(set, id) ? event_set_find(set, id) : NULL;
	for (unsigned i = 0; late && i < set->events->len; i++)
		if (g_array_index(set->events, struct open_event, i).event == late->event)
			return g_array_index(set->events, struct open_event, i).id;
	return id;
}

bool event_set_target_ended(struct event_set *set)
{
	if (set->enclosure) {
		g_autoptr(GArray) members = cgroup_list_processes(set->enclosure->fd);
		if (members->len)
			return false;
		set->nr_ended = set->events->len;
	}
	for (; set->nr_ended < set->events->len; set->nr_ended++)
		if (!has_ended(&g_array_index(set->events, struct open_event, set->nr_ended)))
			return false;
	for (unsigned i = 0; i < set->late_events->len; i++)
		if (!has_ended(&g_array_index(set->late_events, struct open_event, i)))
			return false;
	return true;
}
