#include "capture/record/meter/service_time.h"

#include "base/quantity.h"
#include "capture/record/meter/family.h"

#define TELLING_TIME (100 * MILLISECOND) // less has too few ticks to show how the modes divide

struct counted_cgroup {
	int fd;
	struct cpu_time last;
};

struct service_time {
	GAsyncQueue *arrivals;
	struct family *family;
	GArray *cgroups;
	struct cpu_time of_cgroups;
	int64_t missed;

	bool has_origin; // the first reading, before which nothing was followed
	struct cpu_time counted_at_origin;
	int64_t last_counted;
	int64_t followed, last_followed; // since then, and as it was last read
};

static void close_cgroup(struct counted_cgroup *cgroup)
{
	fd_clear(&cgroup->fd);
}

struct service_time *service_time_new(const struct sampler *sampler, pid_t worker)
{
	struct service_time *service = g_new(struct service_time, 1);
	*service =
		(struct service_time){ g_async_queue_ref(sampler->arrivals),
				       family_new(NULL, 0, worker),
				       g_array_new(false, false, sizeof(struct counted_cgroup)) };
	g_array_set_clear_func(service->cgroups, (GDestroyNotify)close_cgroup);
	return service;
}

void service_time_free(struct service_time *service)
{
	g_async_queue_unref(service->arrivals);
	family_free(service->family);
	g_array_unref(service->cgroups);
	g_free(service);
}

/** Takes in the arrivals too. */
static void read_cgroups(struct service_time *service)
{
	for (struct arrival *arrival; (arrival = g_async_queue_try_pop(service->arrivals));) {
		struct counted_cgroup cgroup = { fd_steal(&arrival->cgroup) };
		service->missed += arrival->missed;
		if (arrival->pid)
			family_adopt(service->family, arrival->pid);
		else if (cgroup_time_read(cgroup.fd, &cgroup.last))
			g_array_append_val(service->cgroups, cgroup);
		else
			close_cgroup(&cgroup);
		arrival_free(arrival);
	}
	for (unsigned i = service->cgroups->len; i--;) {
		struct counted_cgroup *cgroup =
			&g_array_index(service->cgroups, struct counted_cgroup, i);
		struct cpu_time before = cgroup->last;
		if (cgroup_time_read(cgroup->fd, &cgroup->last))
			cpu_time_add(&service->of_cgroups, cpu_time_minus(cgroup->last, before));
		else
			g_array_remove_index_fast(service->cgroups, i);
	}
}

void service_time_look(struct service_time *service)
{
	read_cgroups(service);
	family_look(service->family);
}

struct cpu_time service_time_read(struct service_time *service, const struct sampler_counts *counts)
{
	read_cgroups(service);
	struct cpu_time counted = service->of_cgroups;
	cpu_time_add(&counted, family_read(service->family));
	if (!service->has_origin) {
		service->has_origin = true;
		service->counted_at_origin = counted;
	} else if (counts->are_sound) {
		service->followed += counts->followed - service->last_followed;
	}
	service->last_followed = counts->followed;
	counted = cpu_time_minus(counted, service->counted_at_origin);
	// Where threads may have two events, the scheduler's count is all that there is.
	if (!counts->are_sound)
		service->followed += counted.all - service->last_counted;
	service->last_counted = counted.all;
	int64_t all = MAX(counted.all, service->followed) + service->missed;
	int64_t basis = MAX(counted.all, MIN(all, TELLING_TIME));
	double kernel_share = basis > 0 ? (double)counted.kernel / (double)basis : 0;
	return (struct cpu_time){ all, (int64_t)((double)all * MIN(kernel_share, 1)) };
}

int64_t service_time_unseen(const struct service_time *service)
{
	return MAX(service->followed - service->last_counted, 0);
}
