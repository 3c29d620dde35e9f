// JavaScript's frames in Node.js, read from the heap of a process that was started with no flags.
#pragma once

#include "capture/unwind/runtime.h"

extern const struct runtime v8_runtime;
