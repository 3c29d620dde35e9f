#include "capture/samplers/perf/sampler.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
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

static uint64_t wanted_ring_size(const struct sampler *sampler)
{
	const struct plan *plan = sampler->plan;
	uint64_t wanted = plan->options->buffer_size;
	if (!wanted) {
		for (unsigned i = TRACKER + 1; i < plan->events->len; i++) {
			const struct perf_event_attr *attr = &plan_event(plan, i)->attr;
			uint64_t rate = attr->freq ? attr->sample_freq : RATE_OF_PERIODS;
			if (!attr->freq && kernel_event_is_clock(plan_event(plan, i)->event))
				rate = MAX(rate, SECOND / attr->sample_period);
			wanted += rate * (plan->stack_size + SAMPLE_BASE_SIZE) /
				  RING_FILLS_PER_SECOND;
		}
		uint64_t share = ALL_RINGS_SIZE / sampler->sampled_cpus->len;
		wanted = MIN(wanted, MIN(share, LARGEST_RING));
		wanted = MAX(wanted, SMALLEST_RING);
	}
	return (uint64_t)1 << g_bit_storage(wanted - 1);
}

static bool open_ring_set(struct sampler *sampler, GArray *rings, const GArray *cpus, uint64_t size,
			  uint32_t wake_size, GError **error)
{
	for (unsigned i = 0; i < cpus->len; i++) {
		struct ring ring;
		if (!ring_open(&ring, plan_event(sampler->plan, TRACKER)->event,
			       g_array_index(cpus, int, i), size, wake_size, error))
			return false;
		g_array_append_val(rings, ring);
	}
	return true;
}

/** Takes the largest rings that the limit on locked memory allows. */
static bool open_rings(struct sampler *sampler, struct feedback *feedback, GError **error)
{
	uint64_t page = getpagesize();
	uint64_t least = MAX(2 * (sampler->plan->stack_size + 4 * KIB), 4 * page);
	uint64_t wanted = wanted_ring_size(sampler);
	while (wanted < least)
		wanted *= 2;
	for (uint64_t size = wanted;; size /= 2) {
		g_autoptr(GError) failure = NULL;
		uint64_t tracking_size = MAX(MIN(size / 4, TRACKING_RING_SIZE), 2 * page);
		// Every record of a mapping wakes us, since its process may be about to exit.
		if (open_ring_set(sampler, sampler->tracking_rings, sampler->all_cpus,
				  tracking_size, 1, &failure) &&
		    open_ring_set(sampler, sampler->sample_rings, sampler->sampled_cpus, size,
				  size / 4, &failure)) {
			if (size < wanted &&
			    (size <= wanted / 8 || sampler->plan->options->buffer_size))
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
		g_array_set_size(sampler->tracking_rings, 0);
		g_array_set_size(sampler->sample_rings, 0);
	}
}

static struct perf_event_attr attr_to_open(const struct sampler *sampler, uint32_t index,
					   const struct event_part *part, unsigned long flags)
{
	struct perf_event_attr attr = plan_part_attr(plan_event(sampler->plan, index), part);
	bool is_of_cgroup = flags & PERF_FLAG_PID_CGROUP;
	attr.inherit = sampler_has_family(sampler) && !is_of_cgroup;
	// Only a task's events can wait for its exec, and late ones have nothing to wait for.
	if (sampler->late_events || (is_of_cgroup && attr.enable_on_exec))
		attr.disabled = attr.enable_on_exec = 0;
	return attr;
}

/** Opens one part on each of its CPUs. A thread that has gone is no failure. */
static bool open_part(struct sampler *sampler, uint32_t index, const struct event_part *part,
		      pid_t pid, unsigned long flags, GError **error)
{
	const struct planned_event *planned = plan_event(sampler->plan, index);
	const GArray *cpus = index == TRACKER ? sampler->all_cpus : sampler->sampled_cpus;
	const GArray *rings = index == TRACKER ? sampler->tracking_rings : sampler->sample_rings;
	struct perf_event_attr attr = attr_to_open(sampler, index, part, flags);
	for (unsigned i = 0; i < cpus->len; i++) {
		int cpu = g_array_index(cpus, int, i);
		if (!event_part_covers(part, cpu))
			continue;
		struct open_event opened = { .event = index,
					     .cpu = cpu,
					     .fd = kernel_event_open(planned->event, &attr, pid,
								     cpu, flags, error) };
		if (opened.fd < 0 && errno == ESRCH) {
			g_clear_error(error);
			return true;
		}
		if (opened.fd < 0)
			return false;
		bool joined = !ioctl(opened.fd, PERF_EVENT_IOC_ID, &opened.id) &&
			      !ioctl(opened.fd, PERF_EVENT_IOC_SET_OUTPUT,
				     g_array_index(rings, struct ring, i).fd);
		if (!joined) {
			fd_clear(&opened.fd);
			return fail_errno(error, "cannot give %s a buffer", planned->event->name);
		}
		g_array_append_val(sampler->late_events ?: sampler->events, opened);
	}
	return true;
}

static bool open_events(struct sampler *sampler, pid_t pid, unsigned long flags, GError **error)
{
	for (unsigned i = 0; i < sampler->plan->events->len; i++) {
		const struct kernel_event *event = plan_event(sampler->plan, i)->event;
		for (unsigned part = 0; part < event->nr_parts; part++)
			if (!open_part(sampler, i, &event->parts[part], pid, flags, error))
				return false;
	}
	return true;
}

static bool attach_process(struct sampler *sampler, pid_t pid, GHashTable *attached, GError **error)
{
	g_autoptr(GArray) threads = tasks_list_threads(pid);
	for (unsigned i = 0; i < threads->len; i++) {
		pid_t tid = g_array_index(threads, pid_t, i);
		if (g_hash_table_add(attached, GINT_TO_POINTER(tid)) &&
		    !open_events(sampler, tid, 0, error))
			return false;
	}
	return true;
}

/** A descendant that belongs to another user is left out, with a note. */
static bool attach_family(struct sampler *sampler, unsigned nr_roots, GHashTable *attached,
			  struct feedback *feedback, GError **error)
{
	for (unsigned i = 0; i < sampler->processes->len; i++) {
		pid_t pid = g_array_index(sampler->processes, pid_t, i);
		g_autoptr(GError) failure = NULL;
		if (attach_process(sampler, pid, attached, &failure))
			continue;
		if (i < nr_roots || failure->code != ERROR_DENIED) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return false;
		}
		feedback_note(feedback, "process %d is left out: %s", pid, failure->message);
	}
	return true;
}

static bool attach(struct sampler *sampler, const pid_t *roots, unsigned nr_roots,
		   struct feedback *feedback, GError **error)
{
	// Threads inherit events only from a creator that has them, so look again for newcomers.
	g_autoptr(GHashTable) attached = g_hash_table_new(NULL, NULL);
	for (unsigned round = 0; round < ATTACH_ROUNDS; round++) {
		unsigned known = g_hash_table_size(attached);
		g_clear_pointer(&sampler->processes, g_array_unref);
		sampler->processes = tasks_list_family(roots, nr_roots);
		if (!attach_family(sampler, nr_roots, attached, feedback, error))
			return false;
		if (g_hash_table_size(attached) == known)
			break;
		sampler->may_overlap = round > 0;
	}
	return sampler->events->len ||
	       fail(error, ERROR_NOT_FOUND, "process %d has already exited", roots[0]);
}

static bool can_be_enclosed(const struct plan *plan, GError **error)
{
	for (unsigned i = 0; i < plan->events->len; i++)
		if (kernel_event_is_of_scheduler(plan_event(plan, i)->event))
			return fail(error, ERROR_UNSUPPORTED,
				    "a cgroup would miss the hits of %s in tasks outside it",
				    plan_event(plan, i)->event->name);
	return true;
}

/** On failure all is as it was. */
static bool enclose(struct sampler *sampler, const pid_t *roots, unsigned nr_roots, GError **error)
{
	bool is_command = sampler->plan->options->target.command;
	g_autoptr(Enclosure) enclosure =
		can_be_enclosed(sampler->plan, error) ? enclosure_new(roots[0], error) : NULL;
	if (!enclosure || !open_events(sampler, enclosure->fd, PERF_FLAG_PID_CGROUP, error) ||
	    !(is_command ? enclosure_admit(enclosure, roots[0], error)
			 : enclosure_admit_families(enclosure, roots, nr_roots, error))) {
		g_array_set_size(sampler->events, 0);
		return false;
	}
	sampler->processes = is_command ? g_array_new(false, false, sizeof(pid_t))
					: cgroup_list_processes(enclosure->fd);
	for (unsigned i = 0; i < sampler->plan->events->len; i++)
		plan_event(sampler->plan, i)->attr.inherit = 0;
	sampler->enclosure = g_steal_pointer(&enclosure);
	return true;
}

static bool open_family(struct sampler *sampler, const pid_t *roots, unsigned nr_roots,
			struct feedback *feedback, GError **error)
{
	const struct record_options *options = sampler->plan->options;
	if (options->own_cgroup == OWN_CGROUP_YES) {
		if (enclose(sampler, roots, nr_roots, error))
			return true;
		g_prefix_error(error, "cannot record with --own-cgroup=yes: ");
		return false;
	}
	if (!options->target.command)
		return attach(sampler, roots, nr_roots, feedback, error);
	g_autoptr(GError) obstacle = NULL;
	if (options->own_cgroup == OWN_CGROUP_AUTO && enclose(sampler, roots, nr_roots, &obstacle))
		return true;
	sampler->why_not_enclosed = obstacle ? g_strdup(obstacle->message) : NULL;
	sampler->processes = g_array_new(false, false, sizeof(pid_t));
	return open_events(sampler, roots[0], 0, error);
}

static bool open_processes(struct sampler *sampler, const struct target_options *target,
			   struct feedback *feedback, GError **error)
{
	g_autofree pid_t *roots = g_new(pid_t, target->nr_pids);
	for (unsigned i = 0; i < target->nr_pids; i++) {
		roots[i] = task_find_process(target->pids[i], error);
		if (!roots[i])
			return false;
	}
	return open_family(sampler, roots, target->nr_pids, feedback, error);
}

static bool open_target(struct sampler *sampler, pid_t command, struct feedback *feedback,
			GError **error)
{
	const struct target_options *target = &sampler->plan->options->target;
	if (target->command)
		return open_family(sampler, &command, 1, feedback, error);
	if (target->nr_pids)
		return open_processes(sampler, target, feedback, error);
	if (target->cgroup) {
		AUTO_CLOSE int cgroup = cgroup_open(target->cgroup, error);
		if (cgroup < 0 || !open_events(sampler, cgroup, PERF_FLAG_PID_CGROUP, error))
			return false;
		sampler->processes = cgroup_list_processes(cgroup);
		return true;
	}
	if (!open_events(sampler, -1, 0, error))
		return false;
	sampler->processes = tasks_list_processes();
	return true;
}

static void close_event(struct open_event *event)
{
	fd_clear(&event->fd);
}

static GArray *new_array(size_t element_size, GDestroyNotify clear)
{
	GArray *array = g_array_new(false, false, element_size);
	g_array_set_clear_func(array, clear);
	return array;
}

static int compare_ids(const void *a, const void *b)
{
	const struct open_event *first = a;
	const struct open_event *second = b;
	return (first->id > second->id) - (first->id < second->id);
}

bool sampler_open(struct sampler *sampler, const struct plan *plan, pid_t command,
		  struct feedback *feedback, GError **error)
{
	*sampler = (struct sampler){
		.plan = plan,
		.events = new_array(sizeof(struct open_event), (GDestroyNotify)close_event),
		.tracking_rings = new_array(sizeof(struct ring), (GDestroyNotify)ring_close),
		.sample_rings = new_array(sizeof(struct ring), (GDestroyNotify)ring_close),
		.all_cpus = cpus_select(NULL, error),
	};
	if (!sampler->all_cpus)
		return false;
	sampler->sampled_cpus = cpus_select(plan->options->target.cpus, error);
	if (!sampler->sampled_cpus || !open_rings(sampler, feedback, error) ||
	    !open_target(sampler, command, feedback, error))
		return false;
	g_array_sort(sampler->events, compare_ids);
	sampler->late_events = new_array(sizeof(struct open_event), (GDestroyNotify)close_event);
	return true;
}

void sampler_close(struct sampler *sampler)
{
	g_clear_pointer(&sampler->events, g_array_unref);
	g_clear_pointer(&sampler->late_events, g_array_unref);
	g_clear_pointer(&sampler->enclosure, enclosure_free);
	g_clear_pointer(&sampler->why_not_enclosed, g_free);
	g_clear_pointer(&sampler->tracking_rings, g_array_unref);
	g_clear_pointer(&sampler->sample_rings, g_array_unref);
	g_clear_pointer(&sampler->processes, g_array_unref);
	g_clear_pointer(&sampler->all_cpus, g_array_unref);
	g_clear_pointer(&sampler->sampled_cpus, g_array_unref);
}

void sampler_disown(struct sampler *sampler)
{
	if (sampler->enclosure)
		enclosure_disown(sampler->enclosure);
	for (unsigned i = 0; i < sampler->events->len; i++)
		close_event(&g_array_index(sampler->events, struct open_event, i));
	for (unsigned i = 0; i < sampler->tracking_rings->len; i++)
		fd_clear(&g_array_index(sampler->tracking_rings, struct ring, i).fd);
	for (unsigned i = 0; i < sampler->sample_rings->len; i++)
		fd_clear(&g_array_index(sampler->sample_rings, struct ring, i).fd);
}

static void control_all(const GArray *events, unsigned long request)
{
	for (unsigned i = 0; i < events->len; i++)
		ioctl(g_array_index(events, struct open_event, i).fd, request, 0);
}

void sampler_start(const struct sampler *sampler)
{
	control_all(sampler->events, PERF_EVENT_IOC_ENABLE);
}

void sampler_stop(const struct sampler *sampler)
{
	control_all(sampler->events, PERF_EVENT_IOC_DISABLE);
	control_all(sampler->late_events, PERF_EVENT_IOC_DISABLE);
}

bool sampler_read(const struct open_event *event, struct event_counts *counts)
{
	*counts = (struct event_counts){ 0 };
	return read(event->fd, counts, sizeof(*counts)) > 0;
}

static uint64_t count_lost(const struct open_event *event)
{
	struct event_counts counts;
	return sampler_read(event, &counts) ? counts.lost : 0;
}

uint64_t sampler_count_lost(const struct sampler *sampler)
{
	uint64_t lost = sampler->nr_lost;
	for (unsigned i = 0; i < sampler->events->len; i++)
		lost += count_lost(&g_array_index(sampler->events, struct open_event, i));
	for (unsigned i = 0; i < sampler->late_events->len; i++)
		lost += count_lost(&g_array_index(sampler->late_events, struct open_event, i));
	return lost;
}

const struct open_event *sampler_find(const struct sampler *sampler, uint64_t id)
{
	const GArray *events =
		sampler_is_late(sampler, id) ? sampler->late_events : sampler->events;
	return bsearch(&(struct open_event){ .id = id }, events->data, events->len,
		       sizeof(struct open_event), compare_ids);
}

bool sampler_has_family(const struct sampler *sampler)
{
	return sampler->plan->options->target.command || sampler->plan->options->target.nr_pids;
}

/** An event hangs up once its thread and all that inherited it have exited. */
static bool has_ended(const struct open_event *event)
{
	struct pollfd state = { .fd = event->fd };
	return event->fd < 0 || (poll(&state, 1, 0) > 0 && state.revents & POLLHUP);
}

/** Their IDs remain, for the records that are still in the rings. */
static void close_ended_late_events(struct sampler *sampler)
{
	for (unsigned i = 0; i < sampler->late_events->len; i++) {
		struct open_event *event =
			&g_array_index(sampler->late_events, struct open_event, i);
		if (event->fd >= 0 && has_ended(event)) {
			sampler->nr_lost += count_lost(event);
			close_event(event);
		}
	}
}

bool sampler_follow(struct sampler *sampler, pid_t pid)
{
	// IDs rise with time, so the events stay in order.
	unsigned before = sampler->late_events->len;
	g_autoptr(GHashTable) attached = g_hash_table_new(NULL, NULL);
	bool is_whole = attach_process(sampler, pid, attached, NULL);
	if (sampler->late_events->len == before)
		return false;
	sampler->may_overlap = true;
	close_ended_late_events(sampler);
	return is_whole;
}

bool sampler_is_late(const struct sampler *sampler, uint64_t id)
{
	return sampler->late_events->len &&
	       id >= g_array_index(sampler->late_events, struct open_event, 0).id;
}

uint64_t sampler_early_id(const struct sampler *sampler, uint64_t id)
{
	const struct open_event *late =
		sampler_is_late(sampler, id) ? sampler_find(sampler, id) : NULL;
	for (unsigned i = 0; late && i < sampler->events->len; i++)
		if (g_array_index(sampler->events, struct open_event, i).event == late->event)
			return g_array_index(sampler->events, struct open_event, i).id;
	return id;
}

bool sampler_target_ended(struct sampler *sampler)
{
	if (sampler->enclosure) {
		g_autoptr(GArray) members = cgroup_list_processes(sampler->enclosure->fd);
		if (members->len)
			return false;
		sampler->nr_ended = sampler->events->len;
	}
	for (; sampler->nr_ended < sampler->events->len; sampler->nr_ended++)
		if (!has_ended(
			    &g_array_index(sampler->events, struct open_event, sampler->nr_ended)))
			return false;
	for (unsigned i = 0; i < sampler->late_events->len; i++)
		if (!has_ended(&g_array_index(sampler->late_events, struct open_event, i)))
			return false;
	return true;
}
