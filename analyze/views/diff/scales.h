// Weighs sums before against those after, on one of the bases, and gives the change's interval.
#pragma once

#include "analyze/views/diff/diff.h"

/** One of several runs of a side. */
struct run_sums {
	struct side_sums sums;
	double steady; // the weight of the steady functions
};

struct scales {
	struct side_sums sides[NR_SIDES];
	struct run_sums *runs[NR_SIDES]; // NULL with one run a side
	uint32_t nr_runs[NR_SIDES];
	struct sums steady[NR_SIDES];
	double deviations;	  // for each interval, so that all hold at once
	double single_deviations; // for one alone
};

/** Sums @event, and sets its basis and what describes that. The caller sets the deviations. */
struct scales scales_build(const struct diff *diff, struct diff_event *event);
void scales_clear(struct scales *scales);

enum part {
	PART_ALL,
	PART_SELF,
	PART_TOTAL
};

/** Allows for the noise of sampling, and for that between runs. */
struct change scales_compare(const struct scales *scales, enum diff_basis basis, enum part part,
			     uint32_t function);

/** For any other sums. Allows for the noise of sampling alone. */
struct change scales_compare_sums(const struct scales *scales, enum diff_basis basis,
				  struct sums before, struct sums after);

/** Makes the interval reach at least so far either way. */
void change_widen(struct change *change, double reach);
