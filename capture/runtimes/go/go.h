// Unwinds Go by its own table, and follows a goroutine across the stacks that its runtime switches
// between: the goroutine's own, its thread's system stack, and the one for signals.
#pragma once

#include "capture/unwind/runtime.h"

extern const struct runtime go_runtime;
