// Confidence intervals for the difference between two sampled amounts.
//
// Samples are taken to arrive independently, so that a sum of their weights is near to a gamma
// variable with the same mean and variance. An upper bound allows for one more sample than was
// seen, which keeps it honest for the small counts that most functions have. For equal weights
// that gives the exact Poisson and binomial bounds, but for the cube-root approximation of the
// gamma distribution. The bounds of the two sides are then combined in quadrature.
#pragma once

/** The weights of some samples: their sum, and the sum of their squares. */
struct moments {
	double sum, squares;
};

struct estimate {
	double value, low, high;
};

/** How many standard deviations, either way, a normal variable passes with @probability. */
double normal_deviations(double probability);

/** The sum of @part. @typical is the weight that one more sample would be likely to have. */
struct estimate estimate_sum(struct moments part, double typical, double deviations);

/** The fraction that @part is of @whole, which includes it and is not empty. */
struct estimate estimate_share(struct moments part, struct moments whole, double deviations);

struct estimate estimate_difference(struct estimate before, struct estimate after);

/** A relative difference so small that only arithmetic made it. */
#define ROUNDING 1e-12

/** The variance of the logarithm of a sum that is not 0. */
static inline double relative_variance(struct moments weights)
{
	return weights.squares / (weights.sum * weights.sum);
}

/** One figure of each of a side's runs. Starts zeroed. */
struct scatter {
	double count, mean, squares; // the squares are of the distances from the mean
};

void scatter_add(struct scatter *scatter, double value);

/**
 * How far the difference of two means may be off: by Student's t for the probability that
 * @deviations stands for, and by at least @least standard errors. 0 with one run a side.
 */
double scatter_reach(struct scatter before, struct scatter after, double deviations, double least);
