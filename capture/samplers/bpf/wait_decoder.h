// Turns the last piece of a wait or of a wake-up into its task event.
#pragma once

#include "capture/samplers/bpf/piece_record.h"
#include "capture/samplers/bpf/wait_piece.h"

/** Fills in all of @event but its copy of the stack, and adds the kernel's frames to @trace. */
void wait_piece_decode(const struct piece_record *record,
		       const struct architecture *const architectures[2], struct task_event *event,
		       struct trace *trace);
