// An event's cost by unit, container and pod, for outputs of bounded size.
#pragma once

#include "analyze/labels.h"

struct tenant_cost {
	const char *names[NR_TENANTS]; // NULL for those that it has not
	struct cost cost;
};

/**
 * Returns the struct tenant_cost of the @top heaviest places, and then one without names for the
 * rest of the event. It is empty if no sample has a unit, a container or a pod.
 */
GArray *tenant_costs(const struct analysis *analysis, uint32_t event, uint32_t top);
