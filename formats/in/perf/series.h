// Describes a perf.data's events as series.
#pragma once

#include "formats/in/perf/header.h"

/** Returns the series of each event, 0 for one that only carries other records. Free the array. */
uint32_t *perf_add_series(struct profile *profile, uint32_t source,
			  const struct perf_header *header);
