// Weighs an amount before against one after, on one of the bases, and gives the change's interval.
#pragma once

#include "analyze/views/diff/diff.h"

/** One of several runs of a side. */
struct run_amounts {
	struct amounts amounts;
	double steady; // the weight of the steady functions
};

struct scales {
	struct amounts sides[NR_SIDES];
	struct run_amounts *runs[NR_SIDES]; // NULL with one run a side
	uint32_t nr_runs[NR_SIDES];
	struct amount steady[NR_SIDES];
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

/** For any other amounts. Allows for the noise of sampling alone. */
struct change scales_compare_amounts(const struct scales *scales, enum diff_basis basis,
				     struct amount before, struct amount after);

/** Makes the interval reach at least so far either way. */
void change_widen(struct change *change, double reach);
