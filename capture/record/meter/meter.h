// The second source that a recording is audited against: what the kernel counts for the target
// whether or not it is sampled. It runs in the supervisor. Safe to use from several threads.
#pragma once

#include "capture/record/protocol.h"
#include "capture/samplers/sampler.h"

struct meter;

/** @command is the held one, or 0. The @worker is no part of any target's family. */
struct meter *meter_new(const struct sampler *sampler, pid_t command, pid_t worker);
void meter_free(struct meter *meter);

/** Call it just before sampling starts. */
bool meter_start(struct meter *meter, GError **error);

/** Says that the sampler saw the target fork @pid. It does not wait for a reading. */
void meter_note_birth(struct meter *meter, pid_t pid);

/** Takes the last reading, of sampling that ended at @time. The sampler is not used again. */
void meter_stop(struct meter *meter, int64_t time);

/** Fills in the reply to REQUEST_READ_METER. */
void meter_read(struct meter *meter, struct reply *reply);

/** Waits for @command if it has exited, which is the one way to learn all that it used. */
bool meter_reap(struct meter *meter, pid_t command, int *status);
