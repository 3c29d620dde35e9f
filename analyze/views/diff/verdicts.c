#include "analyze/views/diff/verdicts.h"

#include <math.h>

#define MOST_ROUNDS 16 // each is a pass over all stacks

struct hearing {
	struct diff_event *event;
	const struct scales *scales;
	struct diff_row **rows; // by function
};

/** What is left of a function's total without the stacks in which it calls a changed one. */
struct remainder {
	struct sums sums[NR_SIDES];
	uint32_t depth; // its greatest
};

static void sum_remainders(const struct hearing *hearing, enum side side,
			   struct remainder *remainders)
{
	const struct side_sums *sums = &hearing->scales->sides[side];
	g_autofree uint32_t *last_stack = g_new0(uint32_t, sums->nr_functions);
	for (struct stack_walk walk = { sums }; stack_walk_next(&walk);) {
		for (uint32_t i = walk.depth; i--;) {
			uint32_t function = walk.functions[i];
			if (hearing->rows[function] &&
			    diff_row_has_changed(hearing->rows[function]))
				break;
			if (last_stack[function] != walk.number)
				sums_add(&remainders[function].sums[side], walk.sums);
			last_stack[function] = walk.number;
			remainders[function].depth = MAX(remainders[function].depth, i);
		}
	}
}

static enum diff_verdict direction_of(const struct change *change)
{
	return change->change > 0 ? DIFF_GREW : DIFF_SHRANK;
}

/**
 * A change that is spread thinly over many callees shows only in totals. It belongs to the
 * innermost caller that is mostly unexplained, or with @all to each. Returns whether there was one.
 */
static bool blame_a_caller(const struct hearing *hearing, bool all)
{
	uint32_t nr_functions = hearing->scales->sides->nr_functions;
	g_autofree struct remainder *remainders = g_new0(struct remainder, nr_functions);
	sum_remainders(hearing, BEFORE, remainders);
	sum_remainders(hearing, AFTER, remainders);
	struct diff_row *innermost = NULL;
	uint32_t depth = 0;
	for (uint32_t i = 0; i < nr_functions; i++) {
		struct diff_row *row = hearing->rows[i];
		if (!row || row->verdict != DIFF_CALLER)
			continue;
		struct change left =
			scales_compare_sums(hearing->scales, hearing->event->basis,
					    remainders[i].sums[BEFORE], remainders[i].sums[AFTER]);
		// A changed callee brings a little other cost with it, such as interrupts.
		if (!left.significant || left.change / row->total.change < 0.5)
			continue;
		if (all)
			row->verdict = direction_of(&row->total);
		if (!innermost || remainders[i].depth > depth) {
			innermost = row;
			depth = remainders[i].depth;
		}
	}
	if (innermost)
		innermost->verdict = direction_of(&innermost->total);
	return innermost != NULL;
}

static bool is_only_on(const struct diff_row *row, enum side side)
{
	if (!row || row->verdict == DIFF_UNCHANGED)
		return false;
	struct cost other = side == BEFORE ? row->total.after_cost : row->total.before_cost;
	return !other.samples && !other.weight;
}

/** The cost of the stacks with a function that is plainly missing from the other side. */
static struct sums sum_unmatched(const struct hearing *hearing, enum side side)
{
	struct sums sum = { 0 };
	for (struct stack_walk walk = { &hearing->scales->sides[side] }; stack_walk_next(&walk);) {
		uint32_t i = 0;
		while (i < walk.depth && !is_only_on(hearing->rows[walk.functions[i]], side))
			i++;
		if (i < walk.depth)
			sums_add(&sum, walk.sums);
	}
	return sum;
}

static double rise_of(struct change change)
{
	return change.significant ? fmax(0, change.change) : 0;
}

/** How much of the new functions' cost is not just that of old code under another name. */
static double find_new_work(const struct hearing *hearing)
{
	enum diff_basis basis = hearing->event->basis;
	double rise =
		rise_of(scales_compare_sums(hearing->scales, basis, sum_unmatched(hearing, BEFORE),
					    sum_unmatched(hearing, AFTER)));
	if (basis == BASIS_SHARES)
		return rise;
	// Code that was moved out of a function leaves the whole as it was.
	return fmin(rise, fmax(0, scales_compare(hearing->scales, basis, PART_ALL, 0).change));
}

void verdicts_settle(const struct diff *diff, struct diff_event *event, const struct scales *scales)
{
	g_autofree struct diff_row **rows = g_new0(struct diff_row *, diff->match->nr_functions);
	struct hearing hearing = { event, scales, rows };
	bool has_callers = false, has_new = false;
	for (struct diff_row *row = event->rows; row < event->rows + event->nr_rows; row++) {
		rows[row->function - diff->match->functions] = row;
		row->verdict = row->self.significant	? direction_of(&row->self)
			       : row->total.significant ? DIFF_CALLER
							: DIFF_UNCHANGED;
		has_callers |= row->verdict == DIFF_CALLER;
		has_new |= is_only_on(row, AFTER);
	}
	for (int round = 1; has_callers && round <= MOST_ROUNDS; round++)
		has_callers = blame_a_caller(&hearing, round == MOST_ROUNDS);

	double new_work = has_new ? find_new_work(&hearing) : 0;
	for (struct diff_row *row = event->rows; row < event->rows + event->nr_rows; row++) {
		row->growth = fmax(rise_of(row->self), rise_of(row->total));
		if (is_only_on(row, AFTER))
			row->growth = fmin(row->growth, new_work);
		if (event->basis == BASIS_ABSOLUTE && row->growth)
			row->growth *= 100 / fabs(event->overall.before);
		event->nr_changed += diff_row_has_changed(row);
		event->nr_callers += row->verdict == DIFF_CALLER;
	}
}
