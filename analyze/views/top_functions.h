// The heaviest functions of an event, for outputs of bounded size.
#pragma once

#include "analyze/views/function_costs.h"

#define OTHER_FUNCTIONS UINT32_MAX // in place of a routine

/**
 * Returns the struct function_cost of those that are among the first @top by self, own or total
 * cost, by self cost. The last is OTHER_FUNCTIONS, with the self and own cost that they leave.
 */
GArray *top_functions(const struct analysis *analysis, uint32_t event, uint32_t top);
