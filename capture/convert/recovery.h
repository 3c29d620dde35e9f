// What is still known of processes after records of mappings, forks, execs or exits were lost.
//
// Whatever can be unloaded may have been replaced meanwhile, so it is forgotten. The program and
// the libraries that it is linked against stay. Where the provider can look at the running process,
// that shows whether it still runs the same program, and gives the rest back from then on.
// Elsewhere the samples must show it: see former_program.h.
#pragma once

#include "capture/convert/converter.h"
#include "capture/convert/tasks.h"

struct recovery {
	struct tasks *tasks;
	struct code_files *files;
	uint64_t lost_since, lost_until; // of the latest loss, or 0
	GQueue inspections;		 // in order of time
};

void recovery_clear(struct recovery *recovery);

/** Records may be missing from @now until @until. */
void recovery_begin(struct recovery *recovery, uint64_t now, uint64_t until);

/** Call it before a sample of @pid uses its mappings. It may replace the process. */
void recovery_before_sample(struct recovery *recovery, int32_t pid, uint64_t now);

/** Call it before the mappings of @pid are added to or inherited. It may replace the process. */
void recovery_before_change(struct recovery *recovery, int32_t pid, uint64_t now);

/** Puts into effect what was seen of processes up to @time. */
void recovery_advance(struct recovery *recovery, uint64_t time);
