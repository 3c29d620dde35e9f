#include "analyze/views/diff/scales.h"

#include <math.h>

#include "analyze/views/diff/steady.h"

static struct side_sums sum_side(const struct diff *diff, const struct diff_event *event,
				 enum side side, uint32_t source)
{
	const struct function_match *match = diff->match;
	return side == BEFORE ? side_sums_build(diff->before, event->before, source, match->before,
						match->nr_functions)
			      : side_sums_build(diff->after, event->after, source, match->after,
						match->nr_functions);
}

struct scales scales_build(const struct diff *diff, struct diff_event *event)
{
	struct scales scales = {
		.sides = { sum_side(diff, event, BEFORE, 0), sum_side(diff, event, AFTER, 0) },
		.nr_runs = { diff->nr_runs[BEFORE], diff->nr_runs[AFTER] },
	};
	double equal_work = (double)scales.nr_runs[AFTER] / scales.nr_runs[BEFORE];
	struct steady_set set = { 0 };
	if (event->basis == BASIS_STEADY)
		set = steady_set_find(scales.sides, equal_work);
	if (event->basis == BASIS_STEADY && !set.nr_members)
		event->basis = BASIS_SHARES;

	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		if (set.nr_members)
			scales.steady[side] = steady_set_sum(&set, &scales.sides[side]);
		if (!diff_has_several_runs(diff))
			continue;
		scales.runs[side] = g_new0(struct run_sums, scales.nr_runs[side]);
		for (uint32_t i = 0; i < scales.nr_runs[side]; i++) {
			struct run_sums *run = &scales.runs[side][i];
			run->sums = sum_side(diff, event, side, diff_run_source(diff, side, i));
			if (set.nr_members)
				run->steady = steady_set_sum(&set, &run->sums).cost.weight;
		}
	}
	event->nr_steady = set.nr_members;
	event->share_factor = 1;
	if (set.nr_members) {
		double ratio = (double)scales.steady[AFTER].cost.weight /
			       scales.steady[BEFORE].cost.weight;
		event->steady_ratio = ratio / equal_work;
		event->share_factor = scales.sides[AFTER].all.cost.weight / ratio /
				      scales.sides[BEFORE].all.cost.weight;
	}
	steady_set_clear(&set);
	return scales;
}

void scales_clear(struct scales *scales)
{
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		side_sums_clear(&scales->sides[side]);
		for (uint32_t i = 0; scales->runs[side] && i < scales->nr_runs[side]; i++)
			side_sums_clear(&scales->runs[side][i].sums);
		g_free(scales->runs[side]);
	}
}

/** The percentage of the whole before that the steady functions stand for, on either side. */
static double steady_percent(const struct scales *scales)
{
	return 100.0 * scales->steady[BEFORE].cost.weight / scales->sides[BEFORE].all.cost.weight;
}

static struct estimate times(struct estimate estimate, double factor)
{
	return (struct estimate){ factor * estimate.value, factor * estimate.low,
				  factor * estimate.high };
}

static struct estimate estimate_side(const struct scales *scales, enum diff_basis basis,
				     enum side side, struct sums part)
{
	const struct side_sums *sides = scales->sides;
	// An empty side can only guess from the other what a sample would have weighed.
	struct moments whole = moments_of(sides[sides[side].all.cost.weight ? side : !side].all);
	double weight = part.cost.weight;
	if (basis == BASIS_SHARES && sides[side].exact) {
		double share = 100 * weight / whole.sum;
		return (struct estimate){ share, share, share };
	}
	if (basis == BASIS_SHARES)
		return times(estimate_share(moments_of(part), whole, scales->deviations), 100);

	struct estimate sum = { weight, weight, weight };
	if (!sides[side].exact)
		sum = estimate_sum(moments_of(part), whole.squares / whole.sum, scales->deviations);
	if (basis == BASIS_ABSOLUTE)
		return times(sum, 1.0 / scales->nr_runs[side]);
	if (!sides[side].exact) {
		// The yardstick is itself made of samples.
		double doubt = weight * scales->deviations *
			       sqrt(relative_variance(moments_of(scales->steady[side])));
		sum.low = weight - hypot(weight - sum.low, doubt);
		sum.high = weight + hypot(sum.high - weight, doubt);
	}
	return times(sum, steady_percent(scales) / scales->steady[side].cost.weight);
}

void change_widen(struct change *change, double reach)
{
	change->low = fmin(change->low, change->change - reach);
	change->high = fmax(change->high, change->change + reach);
	change->significant = change->low > 0 || change->high < 0;
}

struct change scales_compare_sums(const struct scales *scales, enum diff_basis basis,
				  struct sums before, struct sums after)
{
	struct estimate old = estimate_side(scales, basis, BEFORE, before);
	struct estimate new = estimate_side(scales, basis, AFTER, after);
	if (basis == BASIS_STEADY && scales->sides[AFTER].exact &&
	    fabs(new.value - old.value) < ROUNDING * fabs(old.value))
		new = old;
	struct estimate gap = estimate_difference(old, new);
	return (struct change){ before.cost, after.cost, old.value, new.value,
				gap.value,   gap.low,	 gap.high,  gap.low > 0 || gap.high < 0 };
}

static struct sums part_of(const struct side_sums *sums, enum part part, uint32_t function)
{
	return part == PART_ALL	   ? sums->all
	       : part == PART_SELF ? sums->self[function]
				   : sums->total[function];
}

struct change scales_compare(const struct scales *scales, enum diff_basis basis, enum part part,
			     uint32_t function)
{
	struct change change =
		scales_compare_sums(scales, basis, part_of(&scales->sides[BEFORE], part, function),
				    part_of(&scales->sides[AFTER], part, function));
	struct scatter scatters[NR_SIDES] = { 0 };
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		for (uint32_t i = 0; scales->runs[side] && i < scales->nr_runs[side]; i++) {
			const struct run_sums *run = &scales->runs[side][i];
			double weight = part_of(&run->sums, part, function).cost.weight;
			double unit = basis == BASIS_ABSOLUTE ? 1
				      : basis == BASIS_SHARES
					      ? run->sums.all.cost.weight / 100.0
					      : run->steady / steady_percent(scales);
			if (unit)
				scatter_add(&scatters[side], weight / unit);
		}
	}
	change_widen(&change,
		     scatter_reach(scatters[BEFORE], scatters[AFTER], scales->single_deviations,
				   part == PART_ALL ? 0 : scales->deviations));
	return change;
}
