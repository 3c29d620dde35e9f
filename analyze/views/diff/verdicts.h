// Tells the functions that changed from those that only call them, and growth from renaming.
#pragma once

#include "analyze/views/diff/scales.h"

/** Sets the verdict and the growth of each row of @event, whose changes are known. */
void verdicts_settle(const struct diff *diff, struct diff_event *event,
		     const struct scales *scales);
