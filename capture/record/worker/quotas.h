// Reads how long the cgroups of the target's processes have been throttled, and remembers that for
// some seconds, since records are converted a little after their time.
#pragma once

#include <sys/types.h>

#include "capture/shared/open_wait.h"

struct quotas;

struct quotas *quotas_new(void);
void quotas_free(struct quotas *quotas);

/** Reads the cgroups that are known again. Call it several times a second. */
void quotas_refresh(struct quotas *quotas);

/** Begins to read the cgroup of @pid, so that its first throttling is not missed. */
void quotas_watch(struct quotas *quotas, pid_t pid);

/** As the provider's read_quota. */
bool quotas_read(struct quotas *quotas, pid_t pid, uint64_t since, uint64_t until,
		 struct quota_reading *before, struct quota_reading *after);
