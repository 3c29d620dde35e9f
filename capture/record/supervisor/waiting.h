// What the supervisor tells the worker about threads that are off their CPUs. It stops none.
#pragma once

#include "capture/record/protocol.h"
#include "capture/samplers/sampler.h"

/** Answers REQUEST_WAITING_THREAD. Returns false if the thread is running or has gone. */
bool waiting_describe(const struct sampler *sampler, const struct request *request,
		      struct reply *reply);

/** Answers REQUEST_OPEN_WAITS. */
int waiting_open_list(const struct sampler *sampler, struct reply *reply);
