// How the command line names the threads of each of the page's lanes.
#pragma once

#include "analyze/views/sample_grid.h"

/**
 * For each lane, a GPtrArray of the options that select its samples and no others, or NULL if there
 * are none.
 */
GPtrArray *lane_options_find(const struct sample_grid *grid);
