// What the page knows about waiting beyond its samples. viewer/page/model/data.js describes it.
#pragma once

#include "analyze/views/sample_grid.h"
#include "formats/out/encoders/json_stream.h"

/** Writes the keys "lane_times" and "wait_links". It may add to the grid's functions. */
void html_write_waits(struct json_stream *stream, const struct analysis *analysis,
		      struct sample_grid *grid);

/** Writes "charged" and "wait_ranks", once the grid has all its functions. @baseline may be NULL.
 */
void html_write_wait_ranks(struct json_stream *stream, const struct sample_grid *grid,
			   const struct analysis *baseline);

/**
 * Returns @analysis once more, with its waits charged as `opar diff` has them, or NULL if it has
 * none to charge. The page itself needs the whole stacks.
 */
struct analysis *html_charge_waits(const struct analysis *analysis);
