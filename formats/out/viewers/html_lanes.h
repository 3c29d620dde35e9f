// How the command line names the threads of each of the page's lanes.
#pragma once

#include <jansson.h>

#include "analyze/views/sample_grid.h"

/** For each lane, the options that select its samples and no others, or null if there are none. */
json_t *html_lane_options(const struct sample_grid *grid);
