#include "capture/record/meter/meter.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/os/thread.h"
#include "capture/record/meter/family.h"
#include "capture/record/meter/service_time.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

#define LEAST_PAUSE (100 * MILLISECOND) // between looks at a family
#define PAUSE_PER_WORK 500		// which keeps them to 0.2% of a CPU

/** The kernel's totals at one moment. Only differences have a meaning. */
struct totals {
	int64_t time;
	struct cpu_time used;
	int64_t unseen; // the part of that whose modes are a guess
	struct machine_time machine;
	struct sampler_counts counts;
};

struct meter {
	const struct sampler *sampler;
	const struct plan *plan;
	struct family *family; // of a command or of processes
	struct service_time *service;
	int cgroup;
	GThread *watcher;

	GMutex lock;
	GCond stopping;
	bool is_started, is_stopped;
	uint32_t has;	     // AUDIT_HAS_CPU_TIME and AUDIT_HAS_KERNEL_TIME, while they can be read
	int64_t used_before; // by the family, at the start
	struct totals last;
	struct meter_reading *reading;
};

#define LOCKED(meter)                                                                              \
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(meter)->lock)

static size_t reading_size(const struct meter *meter)
{
	return sizeof(struct meter_reading) + meter->plan->events->len * sizeof(struct audit);
}

struct meter *meter_new(const struct sampler *sampler, pid_t command, pid_t worker)
{
	const struct target_options *target = &sampler->plan->options->target;
	struct meter *meter = g_new(struct meter, 1);
	*meter = (struct meter){ sampler, sampler->plan, .cgroup = -1,
				 .has = AUDIT_HAS_CPU_TIME | AUDIT_HAS_KERNEL_TIME };
	g_mutex_init(&meter->lock);
	g_cond_init(&meter->stopping);
	meter->reading = g_malloc0(reading_size(meter));
	if (command)
		meter->family = family_new(&command, 1, worker);
	else if (target->nr_pids)
		meter->family = family_new((const pid_t *)sampler->processes->data,
					   sampler->processes->len, worker);
	else if (target->cgroup)
		meter->cgroup = cgroup_open(target->cgroup, NULL);
	else if (target_is_service(target))
		meter->service = service_time_new(sampler, worker);
	// In a PID namespace, the samples of unseen tasks have the number of the idle task.
	else if (!task_ids_are_global())
		meter->has = 0;
	if (meter->service && !target->comm && g_str_has_suffix(cgroup_find_root(), "/perf_event"))
		meter->has = AUDIT_HAS_CPU_TIME;
	return meter;
}

void meter_free(struct meter *meter)
{
	g_clear_pointer(&meter->watcher, g_thread_join);
	g_clear_pointer(&meter->family, family_free);
	g_clear_pointer(&meter->service, service_time_free);
	fd_clear(&meter->cgroup);
	g_mutex_clear(&meter->lock);
	g_cond_clear(&meter->stopping);
	g_free(meter->last.counts.events);
	g_free(meter->reading);
	g_free(meter);
}

static struct totals read_totals(struct meter *meter)
{
	struct totals totals = { .time = clock_now(),
				 .used = meter->last.used,
				 .machine = meter->last.machine,
				 .counts.events =
					 g_new0(struct event_sums, meter->plan->events->len) };
	if (!machine_time_read(meter->sampler->cpus, &totals.machine) &&
	    meter->plan->options->target.all)
		meter->has = 0;
	if (meter->family)
		totals.used = family_read(meter->family);
	// A cgroup that was removed has used no more.
	else if (meter->cgroup >= 0 && !cgroup_time_read(meter->cgroup, &totals.used) &&
		 !meter->is_started)
		meter->has = AUDIT_HAS_CPU_TIME;
	meter->sampler->type->count(meter->sampler, &totals.counts);
	// In these cases find_growth() has nothing but those times to go by.
	if (totals.counts.lacks_times &&
	    (meter->plan->options->target.cpus || !(meter->has & AUDIT_HAS_KERNEL_TIME)))
		meter->has = 0;
	if (!meter->is_started)
		meter->used_before = totals.used.all;
	// An orphan's end, or all of a brief one, falls between looks. A tracer sees it.
	if (totals.counts.traced)
		totals.used.all = MAX(totals.used.all, meter->used_before + totals.counts.traced);
	if (meter->service) {
		totals.used = service_time_read(meter->service, &totals.counts);
		totals.unseen = service_time_unseen(meter->service);
	}
	return totals;
}

/** @amount times @part over @whole, or all of it if that is no share. */
static int64_t share_of(int64_t amount, int64_t part, int64_t whole)
{
	return whole > 0 && part < whole ? (int64_t)((double)amount * (double)part / (double)whole)
					 : amount;
}

/** What the target used on the sampled CPUs since the last reading. */
struct growth {
	struct cpu_time used;
	int64_t stolen, followed;
	int64_t doubt_of_modes; // how far used.kernel may be off, besides the noise of ticks
};

static struct growth find_growth(const struct meter *meter, const struct totals *now)
{
	const struct totals *last = &meter->last;
	struct cpu_time busy = cpu_time_minus(now->machine.busy, last->machine.busy);
	int64_t steal = now->machine.steal - last->machine.steal;
	int64_t interrupts = now->machine.interrupts - last->machine.interrupts;
	if (meter->plan->options->target.all) {
		int64_t all = (now->time - last->time) * meter->sampler->cpus->len -
			      (now->machine.idle - last->machine.idle) - steal;
		return (struct growth){ { all,
					  busy.all ? share_of(all, busy.kernel, busy.all) : 0 },
					steal + interrupts };
	}

	int64_t here = now->counts.followed_here - last->counts.followed_here;
	int64_t anywhere = now->counts.followed - last->counts.followed;
	struct cpu_time used = cpu_time_minus(now->used, last->used);
	if (!(meter->has & AUDIT_HAS_KERNEL_TIME)) // the old hierarchy has only the events' count
		used = (struct cpu_time){ anywhere };
	// The scheduler does not say on which CPUs the time was spent, but the sampler does.
	struct growth growth = { { share_of(used.all, here, anywhere),
				   share_of(used.kernel, here, anywhere) },
				 .followed = here };
	growth.doubt_of_modes =
		MAX(0, MIN(MIN(here, anywhere - here), MIN(used.kernel, used.all - used.kernel)));
	growth.doubt_of_modes += share_of(now->unseen - last->unseen, here, anywhere);
	growth.stolen = share_of(steal + (now->machine.tasks_exclude_interrupts ? interrupts : 0),
				 MAX(growth.used.all, here), busy.all);
	return growth;
}

static void add_growth(struct meter *meter, uint32_t event, const struct totals *now,
		       const struct growth *growth)
{
	const struct planned_event *planned = plan_event(meter->plan, event);
	const struct event_sums *sums = &now->counts.events[event],
				*last = &meter->last.counts.events[event];
	struct audit *audit = &meter->reading->events[event];
	bool is_per_task = meter->sampler->is_per_task;
	bool is_counted = planned_event_is_counted(planned);
	audit->has = meter->has | (is_per_task ? AUDIT_IS_PER_TASK : 0) |
		     (meter->plan->options->target.all ? AUDIT_IS_OF_MACHINE : 0) |
		     (is_counted ? 0 : AUDIT_IS_CLOCK);
	audit->cpu_time += growth->used.all;
	audit->kernel_time += growth->used.kernel;
	audit->stolen += growth->stolen;
	if (!is_counted && planned->flags & (SERIES_NO_KERNEL | SERIES_NO_USER))
		audit->doubt += growth->doubt_of_modes;
	if (!now->counts.are_sound)
		return;

	audit->has |= AUDIT_HAS_FOLLOWED | (is_counted ? AUDIT_HAS_COUNT : 0);
	audit->has |= now->counts.has_kept_tasks ? AUDIT_KEPT_TASKS : 0;
	int64_t followed = meter->family || meter->service ? growth->followed : growth->used.all;
	int64_t running = sums->running - last->running;
	audit->followed += followed;
	audit->running += !kernel_event_is_hardware(planned->event) ? followed
			  : is_per_task
				  ? running
				  : share_of(followed, running, sums->enabled - last->enabled);
	audit->count += sums->count - last->count;
}

/** /proc rounds down, and the time of a running task is brought up to date only at a tick. */
static int64_t find_precision(const struct meter *meter)
{
	const struct target_options *target = &meter->plan->options->target;
	if (target->command && family_is_extinct(meter->family))
		return 0;
	double nr_parts = target->all ? meter->sampler->cpus->len : 1;
	return (int64_t)(2 * (double)proc_tick() * sqrt(nr_parts));
}

static void take_reading(struct meter *meter)
{
	if (!meter->is_started || meter->is_stopped)
		return;
	struct totals now = read_totals(meter);
	struct growth growth = find_growth(meter, &now);
	for (uint32_t event = 0; event < meter->plan->events->len; event++)
		if (!plan_event(meter->plan, event)->wait_name)
			add_growth(meter, event, &now, &growth);
	meter->reading->time = now.time;
	meter->reading->precision = find_precision(meter);
	g_free(meter->last.counts.events);
	meter->last = now;
}

/** Of a process that no member waits for, only what was seen before its end is known. */
static void *watch_family(void *data)
{
	struct meter *meter = data;
	LOCKED(meter);
	for (int64_t pause = LEAST_PAUSE; !meter->is_stopped;) {
		if (g_cond_wait_until(&meter->stopping, &meter->lock,
				      g_get_monotonic_time() + pause / 1000))
			continue;
		int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
		if (meter->service)
			service_time_look(meter->service);
		else
			family_look(meter->family);
		int64_t work = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
		pause = MAX(LEAST_PAUSE, work * PAUSE_PER_WORK);
	}
	return NULL;
}

bool meter_start(struct meter *meter, GError **error)
{
	LOCKED(meter);
	if (meter->is_started || meter->is_stopped)
		return true;
	// The first look is slow, since every process is new to it.
	if (meter->family)
		family_read(meter->family);
	if ((meter->family || meter->service) &&
	    !(meter->watcher = thread_start("opar-meter", watch_family, meter, error)))
		return false;
	meter->last = read_totals(meter);
	meter->is_started = true;
	return true;
}

void meter_note_birth(struct meter *meter, pid_t pid)
{
	if (meter->family)
		family_announce(meter->family, pid);
}

void meter_stop(struct meter *meter, int64_t time)
{
	LOCKED(meter);
	take_reading(meter);
	meter->reading->time = time;
	meter->is_stopped = true;
	g_cond_signal(&meter->stopping);
}

void meter_read(struct meter *meter, struct reply *reply)
{
	LOCKED(meter);
	take_reading(meter);
	if (reading_size(meter) > sizeof(reply->text)) {
		reply->error = E2BIG;
		return;
	}
	reply->size = reading_size(meter);
	memcpy(reply->text, meter->reading, reply->size);
}

bool meter_reap(struct meter *meter, pid_t command, int *status)
{
	// The caller has rings to drain, so it waits for the lock only when that is needed.
	siginfo_t exited = { 0 };
	if (waitid(P_PID, command, &exited, WEXITED | WNOHANG | WNOWAIT) || !exited.si_pid)
		return false;
	LOCKED(meter);
	struct rusage usage;
	if (wait4(command, status, WNOHANG, &usage) != command)
		return false;
	family_bury(meter->family, command, &usage);
	return true;
}
