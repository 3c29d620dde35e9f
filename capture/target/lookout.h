// Tells from a tracker's records which processes live, and from which the kernel has taken their
// inherited events. It does so at the exec of a program that is set-uid, set-gid, has capabilities
// or cannot be read, and writes an exit record there: after that of the exec, before any mapping.
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/** Every sample starts with these fields, and every other record ends with them. */
#define COMMON_SAMPLE_TYPE                                                                         \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

struct record_end_fields {
	int32_t pid, tid;
	int64_t time;
	uint64_t cpu, id;
};

static inline struct record_end_fields *record_end_fields(const struct perf_event_header *record)
{
	return (struct record_end_fields *)((const uint8_t *)record + record->size) - 1;
}

#define TASK_NAME_SIZE 16

struct sighting {
	pid_t pid;
	char name[TASK_NAME_SIZE];
	int64_t born, executed, mapped, exited; // the latest of each, or 0
	bool is_enclosed;			// its records come from an enclosure's events
	bool was_gone;				// for the caller's use
};

/** Whether it has begun an exec, and not yet mapped the new program. */
bool sighting_is_within_exec(const struct sighting *sighting);

/** Whether no more records of its main thread are to come. */
bool sighting_has_ended(const struct sighting *sighting);

struct lookout {
	GHashTable *processes;	      // of struct sighting, by pid
	uint64_t nr_births, nr_exits; // of threads
	int64_t last_start;	      // of a process or a program

	// Private.
	GArray *fresh_exits, *ripe_exits; // of pid_t
};

void lookout_init(struct lookout *lookout);
void lookout_clear(struct lookout *lookout);

/** Returns the sighting of @pid, which is made if there is none. */
struct sighting *lookout_add(struct lookout *lookout, pid_t pid);

bool lookout_knows(const struct lookout *lookout, pid_t pid);

/** Takes any of a tracker's records, in any order among those of different rings. */
void lookout_see(struct lookout *lookout, const struct perf_event_header *record, bool is_enclosed);

/**
 * Call it after each pass over all the rings. Returns the struct sighting of the processes that
 * have lost their events, and forgets them.
 */
GArray *lookout_end_pass(struct lookout *lookout);

/** Whether a process may have lost its events, which one more pass will tell. */
bool lookout_has_suspect(const struct lookout *lookout);

/** Returns @pid and those of its descendants that are not in sight, as pid_t. */
GArray *lookout_list_unseen_family(const struct lookout *lookout, pid_t pid);
