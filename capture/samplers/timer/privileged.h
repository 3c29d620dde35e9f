// The kernel withholds a set-uid program's privileges from a process that a plain user traces.
// Such a process is let go before its first instruction, and calls exec once more.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/** Whether @pid, stopped in exec, lacks privileges that its program would have given it. */
bool privileged_is_deprived(pid_t pid);

/** Returns false if @pid must go on as it is. Otherwise it is not traced any more. */
bool privileged_release(pid_t pid);
