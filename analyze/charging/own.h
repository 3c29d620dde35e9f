// The user's own code, as against that of the system, the toolchain and packages.
// docs/reference/report.md gives the rules.
#pragma once

#include "analyze/analysis.h"

#define NO_OWN_CODE "[no own code]"

/** Returns, by routine, whether it is own by the analysis's options. The caller frees them. */
bool *own_find_routines(const struct analysis *analysis);

/**
 * Takes all other code out of the stacks, once. A sample that has nothing left gets NO_OWN_CODE.
 * The totals, the quality and the selection stay those of the whole stacks. Arcs are not touched.
 */
void own_charge_samples(struct analysis *analysis);

/** Whether that has been done. */
bool own_is_charged(const struct analysis *analysis);
