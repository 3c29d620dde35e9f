// Finds the functions that held steady: those whose costs on the two sides are in one ratio. The
// method is described in docs/internals/methods.md.
#pragma once

#include "analyze/views/diff/sums.h"

struct steady_set {
	bool *is_member; // by function
	uint32_t nr_members;
	bool *is_pervasive; // private: in most stacks, so its cost is told apart by its callers
};

/**
 * @equal_work is the ratio of after to before if each run did the same work at the same speed.
 * Without a steady majority, the set has no members.
 */
struct steady_set steady_set_find(const struct side_sums sides[NR_SIDES], double equal_work);
void steady_set_clear(struct steady_set *set);

/** The part of @amounts that is the members'. */
struct sums steady_set_sum(const struct steady_set *set, const struct side_sums *sums);
