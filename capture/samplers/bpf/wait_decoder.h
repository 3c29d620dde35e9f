// Turns the last parcel of a wait or of a wake-up into its task event.
#pragma once

#include "capture/samplers/bpf/parcel_record.h"
#include "capture/samplers/bpf/wait_parcel.h"

/** Fills in all of @event but its copy of the stack, and adds the kernel's frames to @trace. */
void wait_parcel_decode(const struct parcel_record *record,
			const struct architecture *const architectures[2], struct task_event *event,
			struct trace *trace);
