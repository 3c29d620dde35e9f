// What a new sandbox of base/os/sandbox.h gives up.
#pragma once

#include "base/os/sandbox.h"

/** Sets the limits of @job, with its defaults filled in, and ties our life to @parent. */
void sandbox_limit(const struct sandbox_job *job, pid_t parent);

/** Installs the system call filter. Returns 0, or the errno that prevented it. */
int sandbox_confine(const struct sandbox_job *job, int reply_fd);
