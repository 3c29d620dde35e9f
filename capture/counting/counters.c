#include "capture/counting/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/locker.h"
#include "capture/counting/estimate.h"
#include "capture/counting/watch.h"
#include "capture/target/cpus.h"
#include "capture/target/escape.h"
#include "capture/target/tasks.h"

enum {
	NONE = -1,
	ATTACH_ATTEMPTS = 4,
};

struct counter {
	int fd;		     // a locker's ticket
	int row;	     // NONE for a reference
	int reference;	     // the counter whose running time is this one's time enabled, or NONE
	bool joins_previous; // they are one thread's, on different kinds of core
	struct counter_value before, now;
};

struct counters {
	const struct counting_options *options;
	GArray *cpus;
	bool tasks_by_cpu; // a thread needs counters on each CPU
	GArray *open;	   // of struct counter
	GArray *rows;	   // of struct count
	GStringChunk *names;
	GArray *threads;     // of pid_t: those that were given counters, until they are watched
	struct watch *watch; // or NULL
	bool is_late;	     // counting has begun, so that new counters start at once
};

/** Where a counter is opened, as perf_event_open takes it. */
struct place {
	pid_t pid;
	int cpu;
	unsigned long flags;
	bool is_task;
};

static void counter_clear(void *counter)
{
	locker_discard(&((struct counter *)counter)->fd);
}

void counters_free(struct counters *counters)
{
	g_array_unref(counters->cpus);
	g_array_unref(counters->open);
	g_array_unref(counters->rows);
	g_string_chunk_free(counters->names);
	g_array_unref(counters->threads);
	g_clear_pointer(&counters->watch, watch_free);
	g_free(counters);
}

/** Rows are made on first use, so that an event has none where it cannot be counted. */
static int find_row(struct counters *counters, const struct kernel_event *event, struct place place)
{
	enum count_split split = counters->options->split;
	struct count row = { .event = event,
			     .cpu = split == SPLIT_BY_CPU ? place.cpu : -1,
			     .tid = split == SPLIT_BY_THREAD ? place.pid : -1 };
	for (int i = (int)counters->rows->len - 1; i >= 0; i--) {
		const struct count *other = &g_array_index(counters->rows, struct count, i);
		// Threads are opened one after another, so no earlier row can be this one's.
		if (other->tid != row.tid)
			break;
		if (other->event == event && other->cpu == row.cpu)
			return i;
	}
	struct task_stat stat;
	if (row.tid > 0 && task_read_stat(row.tid, &stat))
		row.thread = g_string_chunk_insert(counters->names, stat.name);
	g_array_append_val(counters->rows, row);
	return (int)counters->rows->len - 1;
}

static int open_at(const struct counters *counters, const struct kernel_event *event,
		   struct perf_event_attr attr, struct place place, GError **error)
{
	attr.disabled = !counters->is_late;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = place.is_task && !counters->options->nr_tids;
	attr.enable_on_exec = counters->options->target.command && !counters->is_late;
	return locker_deposit(
		kernel_event_open(event, &attr, place.pid, place.cpu, place.flags, error));
}

// A thread's counter for one CPU is "enabled" also while the thread runs elsewhere. The time to
// scale to is that spent on this CPU, which is how long an event that needs no hardware runs.
static int open_reference(struct counters *counters, const struct kernel_event *event,
			  struct place place, GError **error)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true };
	struct counter counter = { open_at(counters, event, attr, place, error), NONE, NONE };
	if (counter.fd < 0)
		return NONE;
	g_array_append_val(counters->open, counter);
	return (int)counters->open->len - 1;
}

/** On failure, errno is that of the open. */
static bool open_place(struct counters *counters, struct place place, GError **error)
{
	int reference = NONE;
	for (unsigned i = 0; i < counters->options->events->len; i++) {
		const struct kernel_event *event = counters->options->events->pdata[i];
		bool needs_reference =
			place.is_task && place.cpu >= 0 && kernel_event_is_hardware(event);
		if (needs_reference && reference == NONE) {
			reference = open_reference(counters, event, place, error);
			if (reference == NONE)
				return false;
		}
		for (unsigned j = 0; j < event->nr_parts; j++) {
			if (!event_part_covers(&event->parts[j], place.cpu))
				continue;
			int fd = open_at(counters, event, event->parts[j].attr, place, error);
			if (fd < 0)
				return false;
			struct counter counter = { fd, find_row(counters, event, place),
						   needs_reference ? reference : NONE,
						   j > 0 && place.cpu < 0 };
			g_array_append_val(counters->open, counter);
		}
	}
	return true;
}

static bool open_on_cpus(struct counters *counters, struct place place, GError **error)
{
	if (place.is_task && !counters->tasks_by_cpu)
		return open_place(counters, place, error);
	for (unsigned i = 0; i < counters->cpus->len; i++) {
		place.cpu = g_array_index(counters->cpus, int, i);
		if (!open_place(counters, place, error))
			return false;
	}
	return true;
}

static bool open_thread(struct counters *counters, pid_t tid, GError **error)
{
	if (!open_on_cpus(counters, (struct place){ tid, -1, 0, true }, error))
		return false;
	g_array_append_val(counters->threads, tid);
	return true;
}

static bool is_among(pid_t id, const pid_t *ids, unsigned nr_ids)
{
	for (unsigned i = 0; i < nr_ids; i++)
		if (ids[i] == id)
			return true;
	return false;
}

static bool open_process(struct counters *counters, pid_t pid, bool was_named, GHashTable *seen,
			 struct feedback *feedback, GError **error)
{
	g_autoptr(GArray) threads = tasks_list_threads(pid);
	for (unsigned i = 0; i < threads->len; i++) {
		pid_t tid = g_array_index(threads, pid_t, i);
		g_hash_table_add(seen, GINT_TO_POINTER(tid));
		g_autoptr(GError) cause = NULL;
		if (open_thread(counters, tid, &cause) || errno == ESRCH)
			continue;
		if (was_named || cause->code != ERROR_DENIED) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
		feedback_note_alike(feedback, "descendants are left out",
				    "descendant %d is left out: %s", pid, cause->message);
		break;
	}
	return true;
}

static bool has_new_threads(const struct target_options *target, GHashTable *seen)
{
	g_autoptr(GArray) family = tasks_list_family(target->pids, target->nr_pids);
	for (unsigned i = 0; i < family->len; i++) {
		g_autoptr(GArray) threads = tasks_list_threads(g_array_index(family, pid_t, i));
		for (unsigned j = 0; j < threads->len; j++)
			if (!g_hash_table_contains(
				    seen, GINT_TO_POINTER(g_array_index(threads, pid_t, j))))
				return true;
	}
	return false;
}

// Of a thread that is born meanwhile, nothing tells whether it has inherited counters, so opening
// its own could count it twice. Starting again is exact.
static bool open_processes(struct counters *counters, struct feedback *feedback, GError **error)
{
	const struct target_options *target = &counters->options->target;
	const pid_t *named = target->pids;
	for (unsigned attempt = 0; attempt < ATTACH_ATTEMPTS; attempt++) {
		g_array_set_size(counters->open, 0);
		g_array_set_size(counters->rows, 0);
		g_array_set_size(counters->threads, 0);
		g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
		g_autoptr(GArray) family = tasks_list_family(named, target->nr_pids);
		for (unsigned i = 0; i < family->len; i++) {
			pid_t pid = g_array_index(family, pid_t, i);
			if (!open_process(counters, pid, is_among(pid, named, target->nr_pids),
					  seen, feedback, error))
				return false;
		}
		if (!counters->rows->len)
			return fail(error, ERROR_NOT_FOUND, "process %d has exited", named[0]);
		if (!has_new_threads(target, seen))
			return true;
	}
	feedback_note(feedback, "threads that began while the counters were opened may be missed");
	return true;
}

static bool open_target(struct counters *counters, pid_t command, struct feedback *feedback,
			GError **error)
{
	const struct counting_options *options = counters->options;
	if (options->target.all)
		return open_on_cpus(counters, (struct place){ .pid = -1 }, error);
	if (options->target.cgroup) {
		AUTO_CLOSE int fd = cgroup_open(options->target.cgroup, error);
		struct place place = { .pid = fd, .flags = PERF_FLAG_PID_CGROUP };
		return fd >= 0 && open_on_cpus(counters, place, error);
	}
	if (options->target.nr_pids)
		return open_processes(counters, feedback, error);
	for (unsigned i = 0; i < options->nr_tids; i++)
		if (!is_among(options->tids[i], options->tids, i) &&
		    !open_thread(counters, options->tids[i], error))
			return false;
	return !command || open_thread(counters, command, error);
}

static unsigned count_covered_cpus(const struct kernel_event *event, const GArray *cpus)
{
	unsigned count = 0;
	for (unsigned i = 0; i < cpus->len; i++) {
		bool covered = false;
		for (unsigned j = 0; j < event->nr_parts; j++)
			covered |= event_part_covers(&event->parts[j], g_array_index(cpus, int, i));
		count += covered;
	}
	return count;
}

static bool check_event(struct counters *counters, const struct kernel_event *event, GError **error)
{
	if (event->parts[0].shared && !counters->options->target.all)
		return fail(error, ERROR_USAGE,
			    "%s belongs to no thread: it can only be counted system-wide",
			    event->name);
	unsigned covered = count_covered_cpus(event, counters->cpus);
	counters->tasks_by_cpu |= covered < counters->cpus->len;
	return covered ||
	       fail(error, ERROR_USAGE, "%s cannot be counted on any of these CPUs", event->name);
}

/** Counting goes on without a watch, which takes descriptors and locked memory. */
static void watch_threads(struct counters *counters, struct feedback *feedback)
{
	g_autoptr(GError) cause = NULL;
	if (counters->threads->len && !counters->watch)
		counters->watch = watch_new(&cause);
	for (unsigned i = 0; !cause && i < counters->threads->len; i++)
		watch_add_thread(counters->watch, g_array_index(counters->threads, pid_t, i),
				 !counters->options->nr_tids, &cause);
	g_array_set_size(counters->threads, 0);
	if (!cause)
		return;
	g_clear_pointer(&counters->watch, watch_free);
	feedback_note(feedback, "the counts will lack any set-uid program that is run: %s",
		      cause->message);
}

struct counters *counters_open(const struct counting_options *options, pid_t command,
			       struct feedback *feedback, GError **error)
{
	GArray *cpus = cpus_select(options->target.cpus, error);
	if (!cpus)
		return NULL;
	g_autoptr(Counters) counters = g_new(struct counters, 1);
	*counters = (struct counters){
		.options = options,
		.cpus = cpus,
		.tasks_by_cpu = options->target.cpus || options->split == SPLIT_BY_CPU,
		.open = g_array_new(false, false, sizeof(struct counter)),
		.rows = g_array_new(false, false, sizeof(struct count)),
		.threads = g_array_new(false, false, sizeof(pid_t)),
		.names = g_string_chunk_new(1024),
	};
	g_array_set_clear_func(counters->open, counter_clear);

	for (unsigned i = 0; i < options->events->len; i++)
		if (!check_event(counters, options->events->pdata[i], error))
			return NULL;
	if (!open_target(counters, command, feedback, error))
		return NULL;
	feedback_sum_up(feedback);
	// Descendants that are there already have counters, though no record will tell of them.
	g_autoptr(GArray) threads = g_array_copy(counters->threads);
	watch_threads(counters, feedback);
	for (unsigned i = 0; counters->watch && i < threads->len; i++)
		lookout_add(&counters->watch->lookout, g_array_index(threads, pid_t, i));
	return g_steal_pointer(&counters);
}

void counters_list_fds(const struct counters *counters, GArray *fds)
{
	if (counters->watch)
		watch_list_fds(counters->watch, fds);
}

static bool follow_process(struct counters *counters, pid_t pid, struct feedback *feedback)
{
	g_autoptr(GArray) threads = tasks_list_threads(pid);
	bool is_followed = false;
	for (unsigned i = 0; i < threads->len; i++) {
		pid_t tid = g_array_index(threads, pid_t, i);
		if (tid == pid || !counters->options->nr_tids)
			is_followed |= open_thread(counters, tid, NULL);
	}
	watch_threads(counters, feedback);
	if (is_followed && counters->watch)
		lookout_add(&counters->watch->lookout, pid);
	return is_followed;
}

/** Those born after @pid got its counters have inherited them, and must not get a second set. */
static void follow_descendants(struct counters *counters, pid_t pid, GArray *dropped,
			       struct feedback *feedback)
{
	g_autoptr(GArray) family = lookout_list_unseen_family(&counters->watch->lookout, pid);
	for (unsigned i = 1; counters->watch && i < family->len; i++) {
		pid_t child = g_array_index(family, pid_t, i);
		watch_take_dropped(counters->watch, dropped);
		if (!lookout_knows(&counters->watch->lookout, child))
			follow_process(counters, child, feedback);
	}
}

void counters_follow(struct counters *counters, struct feedback *feedback)
{
	g_autoptr(GArray) dropped = g_array_new(false, false, sizeof(struct sighting));
	if (counters->watch)
		watch_take_dropped(counters->watch, dropped);
	if (counters->watch && counters->watch->lookout.nr_births &&
	    counters->options->split == SPLIT_BY_THREAD)
		feedback_note(feedback, "threads and processes were born meanwhile, and each is "
					"counted in the row of its creator");
	counters->is_late = true;
	for (unsigned i = 0; i < dropped->len; i++) {
		struct sighting one = g_array_index(dropped, struct sighting, i);
		bool is_followed = follow_process(counters, one.pid, feedback);
		if (is_followed && counters->watch && !counters->options->nr_tids)
			follow_descendants(counters, one.pid, dropped, feedback);
		feedback_note(
			feedback, "%s: %s", one.name,
			escape_text(is_followed ? ESCAPE_SET_UID_FOLLOWED : ESCAPE_SET_UID_MISSED));
	}
}

void counters_enable(struct counters *counters, bool enable)
{
	locker_control_all(counters->open, offsetof(struct counter, fd),
			   enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
}

bool counters_read(struct counters *counters, GError **error)
{
	g_autofree struct locker_reading *readings =
		locker_read_all(counters->open, offsetof(struct counter, fd));
	for (unsigned i = 0; i < counters->open->len; i++) {
		struct counter *counter = &g_array_index(counters->open, struct counter, i);
		errno = readings[i].error;
		if (errno)
			return fail_errno(error, "cannot read a counter");
		counter->before = counter->now;
		memcpy(&counter->now, readings[i].words, sizeof(counter->now));
	}
	return true;
}

// A sum over threads can step back for a moment while one of them exits.
static uint64_t growth(uint64_t before, uint64_t now)
{
	return now > before ? now - before : 0;
}

static struct counter_value value_of(const struct counters *counters, unsigned index, bool total)
{
	const struct counter *counter = &g_array_index(counters->open, struct counter, index);
	if (total)
		return counter->now;
	return (struct counter_value){ growth(counter->before.raw, counter->now.raw),
				       growth(counter->before.enabled, counter->now.enabled),
				       growth(counter->before.running, counter->now.running) };
}

void counters_sum(struct counters *counters, struct count_reading *reading)
{
	struct count *rows = (struct count *)counters->rows->data;
	const struct counter *open = (const struct counter *)counters->open->data;
	g_autofree struct count_estimate *estimates =
		g_new0(struct count_estimate, counters->rows->len);
	for (unsigned i = 0; i < counters->open->len; i++) {
		const struct counter *counter = &open[i];
		if (counter->row == NONE)
			continue;
		struct counter_value value = value_of(counters, i, reading->is_total);
		while (i + 1 < counters->open->len && open[i + 1].joins_previous)
			value = counter_value_join(value,
						   value_of(counters, ++i, reading->is_total));
		if (counter->reference != NONE)
			value.enabled =
				value_of(counters, counter->reference, reading->is_total).running;
		else if (!kernel_event_is_hardware(rows[counter->row].event))
			value.enabled = value.running;
		estimate_add(&estimates[counter->row], value);
	}

	for (unsigned i = 0; i < counters->rows->len; i++) {
		rows[i].raw = estimates[i].sum.raw;
		rows[i].enabled = estimates[i].sum.enabled;
		rows[i].running = estimates[i].sum.running;
		rows[i].value = estimate_result(&estimates[i]) * rows[i].event->scale;
	}
	reading->counts = rows;
	reading->nr_counts = counters->rows->len;
}
