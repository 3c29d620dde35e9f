// CPython. Its frames come with each sample, as the sampler has copied them by copy.h.
#pragma once

#include "capture/unwind/runtime.h"

extern const struct runtime python_runtime;
