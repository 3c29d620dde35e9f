// Finds the cgroups of a unit or a container, those that are there and those that are made later.
// The kernel announces a new cgroup, usually before any process has entered it.
#pragma once

#include "base/feedback.h"
#include "capture/target/target.h"

struct cgroup_search;

/** Fails if the name is malformed or ambiguous. That nothing has it yet gives a note. */
struct cgroup_search *cgroup_search_new(const struct target_options *target,
					struct feedback *feedback, GError **error);
void cgroup_search_free(struct cgroup_search *search);

/** Readable when cgroups have come or gone; or -1, if they can only be looked for. */
int cgroup_search_descriptor(const struct cgroup_search *search);

/** Takes in what has happened. Call it when that is readable, and every tenth of a second. */
void cgroup_search_update(struct cgroup_search *search, int64_t now);

/** Opens the next cgroup that has been found, or returns -1. One may be given more than once. */
int cgroup_search_next(struct cgroup_search *search);

/** Whether one has come and gone unopened since the last call. */
bool cgroup_search_has_missed(struct cgroup_search *search);
