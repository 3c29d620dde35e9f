// What the page knows about waiting beyond its samples. viewer/page/model/data.js describes it.
#pragma once

#include "analyze/views/sample_grid.h"
#include "formats/out/encoders/json_stream.h"

/** Writes the keys "lane_times" and "wait_links". It may add to the grid's functions. */
void html_write_waits(struct json_stream *stream, const struct analysis *analysis,
		      struct sample_grid *grid);
