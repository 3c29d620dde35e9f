// The native frames with which a runtime runs and calls a language's functions. They say nothing
// that the language's own frames do not.
#pragma once

#include "analyze/analysis.h"

/**
 * Returns, by stack, its twin without those frames, which is added to the profile. A stack that has
 * no language's frame is its own twin. Returns NULL if all are. The caller frees them.
 */
uint32_t *dispatch_hide(struct analysis *analysis);
