// The first class of one image, by address: the profiled program or, if the report has no samples
// of that, its heaviest image.
#pragma once

#include "analyze/views/apps/report.h"

/** What the report must be built with. */
#define HISTOGRAM_ARRANGEMENT .merge = MERGE_TO_EVENTS, .details = true, .call_sites = true

struct bin {
	uint64_t address;
	const struct app_symbol *symbol;
	int64_t samples;
};

struct histogram_arc {
	uint64_t from, to;
	int64_t samples;
};

struct histogram {
	const struct app_report *report;
	uint32_t object;
	uint64_t bin_size;
	GArray *bins; // those with samples, by address; none if no sample has an address in a
		      // binary
	GArray *arcs; // the calls within the image
};

struct histogram histogram_build(const struct app_report *report);
void histogram_clear(struct histogram *histogram);
typedef struct histogram Histogram;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Histogram, histogram_clear)
