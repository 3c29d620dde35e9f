// Waits that are going on and of which no record has given the stack. The provider reads them from
// outside, and answers with converter_add_waiting_thread().
#pragma once

#include "capture/convert/state.h"

/** Looks for the stacks of switches that were not sampled, while their threads may still wait. */
void found_waits_advance(struct converter *converter);

/** Finds what is missing, and adds all waits as far as they have come. */
void found_waits_settle(struct converter *converter, bool is_final);
