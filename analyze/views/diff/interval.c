#include "analyze/views/diff/interval.h"

#include <math.h>

#define REACH_BITS 20

double normal_deviations(double probability)
{
	double low = 0, high = 40;
	for (int i = 0; i < 60; i++) {
		double middle = (low + high) / 2;
		if (erfc(middle / M_SQRT2) > probability)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/** The cube root of a gamma variable is close to normal. */
struct cube_root {
	double mean, reach; // the reach is so many standard deviations
};

static struct cube_root cube_root_of(struct moments weights, double deviations)
{
	if (weights.sum <= 0 || weights.squares <= 0)
		return (struct cube_root){ 0 };
	double count = fmax(1, weights.sum * weights.sum / weights.squares);
	double root = cbrt(weights.sum);
	return (struct cube_root){ root * (1 - 1 / (9 * count)),
				   deviations * root / (3 * sqrt(count)) };
}

static struct moments one_more(struct moments weights, double typical)
{
	double weight = weights.sum > 0 ? fmax(typical, weights.squares / weights.sum) : typical;
	return (struct moments){ weights.sum + weight, weights.squares + weight * weight };
}

struct estimate estimate_sum(struct moments part, double typical, double deviations)
{
	struct cube_root least = cube_root_of(part, deviations);
	struct cube_root most = cube_root_of(one_more(part, typical), deviations);
	return (struct estimate){ part.sum, pow(fmax(0, least.mean - least.reach), 3),
				  pow(most.mean + most.reach, 3) };
}

// The least r for which the cube root of the part, less r times that of the rest, could be 0.
static double least_share(struct moments part, struct moments rest, double typical,
			  double deviations)
{
	struct cube_root x = cube_root_of(part, deviations);
	struct cube_root y = cube_root_of(one_more(rest, typical), deviations);
	if (x.mean <= x.reach)
		return 0;
	double a = y.mean * y.mean - y.reach * y.reach;
	double b = x.mean * y.mean;
	double c = x.mean * x.mean - x.reach * x.reach;
	double odds = pow(c / (b + sqrt(fmax(0, b * b - a * c))), 3);
	return odds / (1 + odds);
}

struct estimate estimate_share(struct moments part, struct moments whole, double deviations)
{
	struct moments rest = { fmax(0, whole.sum - part.sum),
				fmax(0, whole.squares - part.squares) };
	double typical = whole.squares / whole.sum;
	return (struct estimate){ part.sum / whole.sum,
				  least_share(part, rest, typical, deviations),
				  1 - least_share(rest, part, typical, deviations) };
}

// C libraries differ in the last bits of cbrt() and the like, and the output must not.
static double round_reach(double reach)
{
	int exponent;
	double fraction = frexp(reach, &exponent);
	return ldexp(round(ldexp(fraction, REACH_BITS)), exponent - REACH_BITS);
}

struct estimate estimate_difference(struct estimate before, struct estimate after)
{
	double change = after.value - before.value;
	return (struct estimate){
		change,
		change - round_reach(hypot(after.value - after.low, before.high - before.value)),
		change + round_reach(hypot(after.high - after.value, before.value - before.low)),
	};
}

void scatter_add(struct scatter *scatter, double value)
{
	double step = value - scatter->mean;
	scatter->mean += step / ++scatter->count;
	scatter->squares += step * (value - scatter->mean);
}

double scatter_reach(struct scatter before, struct scatter after, double deviations, double least)
{
	double freedom = before.count + after.count - 2;
	if (!before.count || !after.count || freedom < 1)
		return 0;
	// Wallace's approximation, which errs on the wide side.
	double normal = deviations * (8 * freedom + 3) / (8 * freedom + 1);
	double t = sqrt(freedom * expm1(normal * normal / freedom));
	double variance = fmax(0, before.squares + after.squares) / freedom;
	return round_reach(fmax(t, least) * sqrt(variance * (1 / before.count + 1 / after.count)));
}
