// The scripts that named frames lie in. A script may have been edited since its process loaded it,
// so its text is stored, or vouched for by a checksum, only if it is known to be what runs.
#pragma once

#include "capture/record/recorder.h"
#include "capture/record/requests.h"
#include "capture/shared/provider.h"

struct scripts;

struct scripts *scripts_new(const struct record_options *options, struct requests *requests,
			    struct feedback *feedback);
void scripts_free(struct scripts *scripts);

/** Call it when @pid has begun or ended a program. */
void scripts_forget_process(struct scripts *scripts, pid_t pid);

/** Adds the rows for @use, whose file is opened through @provider. */
void scripts_add(struct scripts *scripts, const struct provider *provider,
		 const struct script_use *use, struct profile *profile);
