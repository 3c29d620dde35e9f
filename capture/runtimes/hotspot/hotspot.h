// Java's frames in a HotSpot JVM that was started with no flags, from its own memory.
#pragma once

#include "capture/unwind/runtime.h"

extern const struct runtime hotspot_runtime;
