#include "analyze/views/diff/steady.h"

#include <math.h>

#define PERVASIVE_SHARE (2.0 / 3)
#define FULL_VOTE_SHARE 0.02 // a smaller function has part of a vote, and a larger no more than one
#define LEAST_SHARE 0.001    // which also bounds the number of voters
#define MOST_VARIANCE 0.2    // of a voter's logarithm: that of ten samples a side
#define AGREEMENT 2.5	     // standard deviations
#define JITTER 0.03	     // by which a steady function strays, however many its samples
#define MOST_DRIFT 0.2	     // of a machine's speed between two runs of equal work
#define EQUAL_WORK_SHARE 0.1

struct voter {
	uint32_t function;
	double weights[NR_SIDES];
	double ratio, reach; // logarithms; a ratio of 0 is that of equal work
	double vote;
};

struct poll {
	GArray *voters;
	double wholes[NR_SIDES];
	double equal_work;
};

/** The voters that agree with a ratio. */
struct party {
	double centre;
	double votes, weights[NR_SIDES];
};

static uint32_t owner_of(const struct steady_set *set, const struct stack_walk *walk)
{
	uint32_t depth = walk->depth - walk->ends_in_state;
	for (uint32_t i = depth; i--;)
		if (!set->is_pervasive[walk->functions[i]])
			return walk->functions[i];
	return walk->functions[depth - 1];
}

static struct sums *sum_by_owner(const struct steady_set *set, const struct side_sums *sums)
{
	struct sums *owned = g_new0(struct sums, sums->nr_functions);
	for (struct stack_walk walk = { sums }; stack_walk_next(&walk);)
		sums_add(&owned[owner_of(set, &walk)], walk.sums);
	return owned;
}

static double log_ratio(const struct poll *poll, const double *weights)
{
	return log(weights[AFTER] / weights[BEFORE] / poll->equal_work);
}

static void enrol(struct poll *poll, const struct steady_set *set, const struct side_sums *sides)
{
	g_autofree struct sums *before = sum_by_owner(set, &sides[BEFORE]);
	g_autofree struct sums *after = sum_by_owner(set, &sides[AFTER]);
	bool exact = sides[BEFORE].exact && sides[AFTER].exact;
	for (uint32_t i = 0; i < sides->nr_functions; i++) {
		struct voter voter = { i, { before[i].cost.weight, after[i].cost.weight } };
		double share = fmin(voter.weights[BEFORE] / poll->wholes[BEFORE],
				    voter.weights[AFTER] / poll->wholes[AFTER]);
		if (share < LEAST_SHARE)
			continue;
		double variance = relative_variance(moments_of(before[i])) +
				  relative_variance(moments_of(after[i]));
		if (!exact && variance > MOST_VARIANCE)
			continue;
		voter.ratio = log_ratio(poll, voter.weights);
		voter.reach = exact ? ROUNDING : AGREEMENT * sqrt(variance + JITTER * JITTER);
		voter.vote = fmin(1, share / FULL_VOTE_SHARE);
		g_array_append_val(poll->voters, voter);
	}
}

static bool agrees(const struct voter *voter, double ratio)
{
	return fabs(voter->ratio - ratio) <= voter->reach;
}

/** Leaves out those that agree with @rival, unless it is NULL. */
static struct party gather(const struct poll *poll, double centre, const struct party *rival)
{
	struct party party = { centre };
	for (guint i = 0; i < poll->voters->len; i++) {
		const struct voter *voter = &g_array_index(poll->voters, struct voter, i);
		if (!agrees(voter, centre) || (rival && agrees(voter, rival->centre)))
			continue;
		party.votes += voter->vote;
		party.weights[BEFORE] += voter->weights[BEFORE];
		party.weights[AFTER] += voter->weights[AFTER];
	}
	return party;
}

/** Of those whose ratio is at most @limit from that of equal work. */
static struct party largest_party(const struct poll *poll, double limit, const struct party *rival)
{
	struct party largest = { 0 };
	for (guint i = 0; i < poll->voters->len; i++) {
		const struct voter *voter = &g_array_index(poll->voters, struct voter, i);
		struct party party = gather(poll, voter->ratio, rival);
		// One voter's ratio is noisy, so the party forms again about that of them all.
		if (party.votes)
			party = gather(poll, log_ratio(poll, party.weights), rival);
		if (party.votes > largest.votes && fabs(party.centre) <= limit)
			largest = party;
	}
	return largest;
}

static bool is_large(const struct poll *poll, const struct party *party)
{
	return party->weights[BEFORE] >= EQUAL_WORK_SHARE * poll->wholes[BEFORE] ||
	       party->weights[AFTER] >= EQUAL_WORK_SHARE * poll->wholes[AFTER];
}

static bool elect(const struct poll *poll, double *ratio)
{
	struct party winner = largest_party(poll, INFINITY, NULL);
	if (!winner.votes)
		return false;
	// That much of a run cost what it did, while the whole did not, is hardly a coincidence. It
	// outweighs a majority, which may be the many callees of one function that changed.
	double drift = fmin(MOST_DRIFT, fabs(log_ratio(poll, poll->wholes)) / 2);
	struct party same =
		fabs(winner.centre) <= drift ? winner : largest_party(poll, drift, &winner);
	double votes = 0;
	for (guint i = 0; i < poll->voters->len; i++)
		votes += g_array_index(poll->voters, struct voter, i).vote;
	bool has_majority = winner.votes > votes / 2 && is_large(poll, &winner);
	bool is_equal_work = is_large(poll, &same) || (!has_majority && same.votes >= 1);
	*ratio = is_equal_work ? same.centre : winner.centre;
	return is_equal_work || has_majority;
}

struct steady_set steady_set_find(const struct side_sums sides[NR_SIDES], double equal_work)
{
	struct steady_set set = { .is_member = g_new0(bool, sides->nr_functions),
				  .is_pervasive = g_new0(bool, sides->nr_functions) };
	g_autoptr(GArray) voters = g_array_new(false, false, sizeof(struct voter));
	struct poll poll = { voters,
			     { sides[BEFORE].all.cost.weight, sides[AFTER].all.cost.weight },
			     equal_work };
	if (poll.wholes[BEFORE] <= 0 || poll.wholes[AFTER] <= 0)
		return set;
	for (uint32_t i = 0; i < sides->nr_functions; i++)
		set.is_pervasive[i] =
			sides[BEFORE].total[i].cost.weight >
				PERVASIVE_SHARE * poll.wholes[BEFORE] &&
			sides[AFTER].total[i].cost.weight > PERVASIVE_SHARE * poll.wholes[AFTER];
	enrol(&poll, &set, sides);
	double ratio;
	// A lone voter that grew has nothing to be steady against.
	if (!elect(&poll, &ratio) || (voters->len == 1 && ratio > MOST_DRIFT))
		return set;
	for (guint i = 0; i < voters->len; i++) {
		const struct voter *voter = &g_array_index(voters, struct voter, i);
		set.is_member[voter->function] = agrees(voter, ratio);
		set.nr_members += set.is_member[voter->function];
	}
	return set;
}

void steady_set_clear(struct steady_set *set)
{
	g_free(set->is_member);
	g_free(set->is_pervasive);
}

struct sums steady_set_sum(const struct steady_set *set, const struct side_sums *sums)
{
	struct sums sum = { 0 };
	for (struct stack_walk walk = { sums }; stack_walk_next(&walk);)
		if (set->is_member[owner_of(set, &walk)])
			sums_add(&sum, walk.sums);
	return sum;
}
