// Events as users name them, turned into what perf_event_open takes. The syntax is in
// docs/reference/events.md.
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/** An event on one PMU. A hybrid CPU has a PMU for each kind of core. */
struct event_part {
	// Only what selects the event is set: size, type, config*, exclude_* and precise_ip.
	struct perf_event_attr attr;
	char *pmu;    // its name in sysfs, or NULL where the type says it all
	GArray *cpus; // of int: the only CPUs to open it on. NULL for all.
	bool shared;  // it counts for a whole package or device: never for a task, never sampled
};

#define LIMIT_EVENT_TEXT 1024 // bytes that name one event

struct kernel_event {
	char *name;	   // as the user gave it
	char *unit;	   // of the count times scale: "nanoseconds", "count", "Joules"
	double scale;	   // 1 but for some events of sysfs
	char *config;	   // what the kernel is asked for, as text
	uint64_t period;   // asked for in the event's own text (period=N); else 0
	bool by_period;	   // sample each occurrence unless told otherwise, as for a tracepoint
	char *tracepoint;  // SUBSYSTEM:NAME, or NULL for other kinds
	char **attributes; // KEY=VALUE, for the series; may be NULL

	bool most_precise;  // kernel_event_settle() lowers precise_ip until the event opens
	bool wants_kernel;  // kernel mode was asked for by name, so leaving it out is an error
	bool kernel_only;   // it happens only in the kernel: without kernel mode it stays at 0
	bool kernel_denied; // kernel_event_settle() had to leave kernel mode out

	struct event_part *parts;
	unsigned nr_parts; // at least 1
};

void kernel_event_free(struct kernel_event *event);
typedef struct kernel_event KernelEvent;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelEvent, kernel_event_free)

/** Returns an empty array that owns its events. */
GPtrArray *kernel_event_list_new(void);

/**
 * Returns the one event that @text names, or NULL with @error set, naming events that are near.
 * Nothing is opened.
 */
struct kernel_event *kernel_event_parse(const char *text, GError **error);

/** Cuts a list at its commas, but for those between slashes. g_strfreev() frees the result. */
char **event_split_list(const char *list);

/** Adds the events of a comma-separated list to @events. One that is there already is an error. */
bool kernel_event_parse_list(GPtrArray *events, const char *text, GError **error);

/** Returns cycles where they can be sampled and else cpu-clock. It still has to be settled. */
struct kernel_event *kernel_event_default(void);

/** Returns an event that counts nothing, for the kernel's records of processes and mappings. */
struct kernel_event *kernel_event_new_tracker(void);

/** Whether it is one of the scheduler's tracepoints, which may fire in one task for another. */
bool kernel_event_is_of_scheduler(const struct kernel_event *event);

/** Where the samples of a tracepoint have the field @name, or 0 if they have none. */
uint32_t kernel_event_field_offset(const struct kernel_event *event, const char *name);

/** Whether it measures CPU time. Counted rather than sampled, a clock cannot tell modes apart. */
bool kernel_event_is_clock(const struct kernel_event *event);

/** Whether it needs a counter in hardware, for which it may have to take turns with others. */
bool kernel_event_is_hardware(const struct kernel_event *event);

enum event_use {
	EVENT_FOR_COUNTING,
	EVENT_FOR_SAMPLING,
};

/**
 * Tries @event on the calling thread, so that it can be refused before a target is started. Where
 * the kernel permits only user mode and that makes sense for the event, it is narrowed to user
 * mode and kernel_denied is set. Call this once, before copying the parts' attributes.
 */
bool kernel_event_settle(struct kernel_event *event, enum event_use use, GError **error);

/** Whether @part can be opened on @cpu. -1, which is any CPU, always can. */
bool event_part_covers(const struct event_part *part, int cpu);

/**
 * perf_event_open with close-on-exec. @attr is a part's, with the caller's additions. With
 * PERF_FLAG_PID_CGROUP, @pid is a cgroup's descriptor. Returns the descriptor, or -1 with errno
 * kept (ESRCH: the thread has gone) and @error naming the cause and the remedy. At the soft limit
 * on descriptors it raises that limit to the hard one.
 */
int kernel_event_open(const struct kernel_event *event, const struct perf_event_attr *attr,
		      pid_t pid, int cpu, unsigned long flags, GError **error);
