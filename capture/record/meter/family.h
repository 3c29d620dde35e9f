// The CPU time of some processes and their descendants, living or dead, whoever's they have become.
// A process is counted up to the last look at it, and to its end if a member waits for it.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "capture/record/meter/cpu_time.h"

struct family;

/** It never takes in the calling process, or @outsider. */
struct family *family_new(const pid_t *pids, unsigned nr_pids, pid_t outsider);
void family_free(struct family *family);

/** Takes in @pid, of which only what it uses from now on counts. */
void family_adopt(struct family *family, pid_t pid);

/** Says that @pid was born to a member, though it may be an orphan by now. For any thread. */
void family_announce(struct family *family, pid_t pid);

/** Takes another look, and returns all that the members have used in their lives. */
struct cpu_time family_read(struct family *family);

/** A cheaper look between readings: it lists no processes unless some task has been born. */
void family_look(struct family *family);

/** Says that we have waited for the member @pid ourselves. */
void family_bury(struct family *family, pid_t pid, const struct rusage *usage);

/** Whether no member was alive at the last look. */
bool family_is_extinct(const struct family *family);
