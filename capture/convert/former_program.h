// A loss may hide an exec, and then the new program lies where the former one did wherever
// addresses are not random. If the process cannot be looked at, such addresses are left unnamed
// until a sample shows that there was no exec: one of an earlier thread, or with an earlier random
// address.
#pragma once

#include "capture/convert/tasks.h"

/** A loss may have hidden an exec of @process. Call it before its mappings are added to. */
void former_program_suspect(struct live_process *process, uint64_t lost_since);

/** Ends @trace, which is a whole sample of @thread, before any name that is in doubt. */
void former_program_check(const struct live_thread *thread, struct trace *trace,
			  const struct output *output);
