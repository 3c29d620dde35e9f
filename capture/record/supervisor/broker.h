// The thread that answers the worker's requests. Those about the targets go to the lender.
#pragma once

#include <stdatomic.h>

#include "capture/record/meter/meter.h"
#include "capture/record/supervisor/roster.h"
#include "capture/record/supervisor/shelf.h"
#include "capture/record/supervisor/storekeeper.h"
#include "capture/samplers/sampler.h"
#include "capture/target/launch.h"

struct broker {
	int channel;
	struct roster *roster;
	const struct sampler *sampler;
	struct meter *meter;
	struct feedback *feedback;
	struct launch *launch; // the broker's alone until started is set

	_Atomic int64_t started; // when sampling began, or 0

	struct shelf shelf; // for the caller to close, after broker_stop()

	// Private.
	GThread *thread;
	struct storekeeper *keeper; // once the worker has asked for a store
};

bool broker_start(struct broker *broker, GError **error);

/** Call it once the worker has exited. */
void broker_stop(struct broker *broker);
