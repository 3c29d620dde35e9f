// The thread between the drain and the worker. It opens each mapped file the moment its record is
// seen, before the process can exit or the file be replaced, and keeps the roster. Opening may
// block, which is why the drain does not do it. No call here but pinner_free() waits.
#pragma once

#include "capture/convert/task_event.h"
#include "capture/record/meter/meter.h"
#include "capture/record/supervisor/roster.h"

// Where it is allowed. Draining and pinning are brief, and cannot wait for a busy machine.
#define URGENT_NICENESS (-15)

struct pinner;

/** Notices are sent on @channel. */
struct pinner *pinner_new(struct roster *roster, struct meter *meter, int channel, GError **error);

/** Waits until all that is queued has been sent, or the worker has gone. */
void pinner_free(struct pinner *pinner);

/** Takes a task event. They are acted on, in order of time, after the commit. */
void pinner_examine(struct pinner *pinner, const struct task_event *event);
void pinner_commit(struct pinner *pinner);

/** Says that @pid has a sample, and so belongs to the target. */
void pinner_announce(struct pinner *pinner, pid_t pid);

/** Whether @pid is known to belong to the target. */
bool pinner_knows(struct pinner *pinner, pid_t pid);

/** Sends @notice once all that was queued before it has been acted on. */
void pinner_forward(struct pinner *pinner, const struct notice *notice);

/** Whether the queue is at its bound, past which only pinner_forward() adds to it. */
bool pinner_is_behind(struct pinner *pinner);
