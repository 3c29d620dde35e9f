#include "analyze/quality/audit.h"

#include <math.h>

#include "base/quantity.h"

#define SIGMAS 3
#define BIAS 0.03	 // the two sources see switches between tasks, and interrupts, differently
#define EDGES 5e6	 // what a command does before its events start and after they end
#define LONGEST_TICK 1e7 // of any kernel
#define SHORTEST_PERIOD 1e4	     // of the kernel's clocks
#define PERIODIC_VARIANCE (1.0 / 36) // of random sampling's: what many unfinished periods come to
#define TELLING_PART 0.1  // of the whole: with that much missing, noise does not make it complete
#define NOTABLE_PART 0.25 // of a shortfall, for a cause to be named

/** An amount by two sources, and how far they may differ by chance. These add up. */
struct reckoning {
	bool is_made;
	double counted, sampled;
	double variance, slack;
};

void evidence_add_audit(struct evidence *evidence, const struct audit *row)
{
	evidence->has = evidence->is_counted ? evidence->has & row->has : row->has;
	evidence->is_counted = true;
	evidence->cpu_time += (double)row->cpu_time;
	evidence->kernel_time += (double)row->kernel_time;
	evidence->stolen += (double)row->stolen;
	evidence->doubt += (double)row->doubt;
	evidence->followed += (double)row->followed;
	evidence->running += (double)row->running;
	evidence->count += (double)row->count;
}

double evidence_period(const struct evidence *evidence)
{
	const struct series *series = evidence->series;
	if (evidence->sums.samples > 0)
		return fabs(evidence->sums.weight) / evidence->sums.samples;
	if (!series->frequency)
		return (double)series->period;
	double interval = (double)SECOND / series->frequency;
	return evidence->has & AUDIT_IS_CLOCK
		       ? interval
		       : evidence->count * interval / fmax(evidence->running, interval);
}

static bool has_one_mode(const struct evidence *evidence)
{
	return evidence->series->flags & (SERIES_NO_KERNEL | SERIES_NO_USER);
}

/** What the events saw and the scheduler's count lacks: the ends of tasks that nobody waited for.
 */
static double uncounted_time(const struct evidence *evidence)
{
	return evidence->has & AUDIT_HAS_FOLLOWED
		       ? fmax(0, evidence->followed - evidence->stolen - evidence->cpu_time)
		       : 0;
}

static double all_time(const struct evidence *evidence)
{
	return fmax(0, evidence->cpu_time + uncounted_time(evidence));
}

/** The share of the CPU time that is in the sampled modes. */
static double sampled_modes(const struct evidence *evidence)
{
	if (!has_one_mode(evidence) || !(evidence->has & AUDIT_HAS_KERNEL_TIME))
		return 1;
	double kernel = evidence->cpu_time > 0 ? evidence->kernel_time / evidence->cpu_time : 0;
	kernel = CLAMP(kernel, 0, 1);
	return evidence->series->flags & SERIES_NO_KERNEL ? 1 - kernel : kernel;
}

/** Of the split between the modes, which is itself a sampling by ticks. */
static double variance_of_modes(const struct evidence *evidence)
{
	double share = sampled_modes(evidence);
	return LONGEST_TICK * (all_time(evidence) * share * (1 - share) + 2 * LONGEST_TICK);
}

static double unfollowed_time(const struct evidence *evidence)
{
	return evidence->has & AUDIT_HAS_FOLLOWED ? fmax(0, all_time(evidence) - evidence->followed)
						  : 0;
}

/**
 * Samples come at even steps of the target's own time, so their number is hardly a matter of
 * chance. It is only so far as they also fall on what is left out: idling, or the other mode.
 */
static double variance_of_clock(const struct evidence *evidence, double counted)
{
	double period = evidence_period(evidence);
	double chance = evidence->has & AUDIT_IS_OF_MACHINE ? 1 : 1 - sampled_modes(evidence);
	return period * (counted * fmax(chance, PERIODIC_VARIANCE) + period);
}

static struct reckoning weigh_cpu_time(const struct evidence *evidence)
{
	bool is_clock = evidence->has & AUDIT_IS_CLOCK;
	uint32_t needed = AUDIT_HAS_CPU_TIME | (is_clock ? 0 : AUDIT_HAS_FOLLOWED) |
			  (is_clock && has_one_mode(evidence) ? AUDIT_HAS_KERNEL_TIME : 0);
	if ((evidence->has & needed) != needed)
		return (struct reckoning){ 0 };
	double share = sampled_modes(evidence);
	struct reckoning reckoning = { true, all_time(evidence) * share,
				       evidence->running * share };
	reckoning.slack =
		BIAS * all_time(evidence) + EDGES + fabs(evidence->doubt) + fabs(evidence->stolen);
	if (!is_clock) {
		// No event follows a task to its very end, but that is spent in the kernel.
		if (evidence->series->flags & SERIES_NO_KERNEL)
			reckoning.slack += share * fmin(unfollowed_time(evidence),
							fabs(evidence->kernel_time));
		return reckoning;
	}
	reckoning.sampled = evidence->sums.weight - evidence->sums.idle_weight;
	reckoning.variance = variance_of_clock(evidence, reckoning.counted);
	if (has_one_mode(evidence)) {
		reckoning.variance += variance_of_modes(evidence);
		reckoning.slack += uncounted_time(evidence);
	}
	return reckoning;
}

static struct reckoning weigh_count(const struct evidence *evidence)
{
	if (!(evidence->has & AUDIT_HAS_COUNT))
		return (struct reckoning){ 0 };
	double count = fmax(evidence->count, 0), period = evidence_period(evidence);
	double doubted = evidence->doubt ? fabs(evidence->doubt) / fmax(all_time(evidence), 1) : 0;
	// By frequency, the kernel keeps changing the period, and the last ones may be any size.
	double variance = evidence->series->frequency
				  ? fmax(evidence->sums.squares, period * (count + period))
				  : period * (count * PERIODIC_VARIANCE + period);
	return (struct reckoning){ true, count, evidence->sums.weight, variance,
				   (BIAS + fmin(doubted, 1)) * fmax(count, evidence->sums.weight) };
}

/** What is unaccounted for, or 0 if that is within @times the noise. */
static double find_difference(const struct reckoning *reckoning, double times)
{
	double difference = reckoning->counted - reckoning->sampled;
	double noise = SIGMAS * sqrt(reckoning->variance) + reckoning->slack;
	return fabs(difference) > times * noise ? difference : 0;
}

/** What the lost records can weigh at most, by the time that they had to come in. */
static double most_lost_by_time(const struct evidence *evidence)
{
	const struct series *series = evidence->series;
	if (evidence->duration <= 0 || evidence->losses.outlast_recording)
		return INFINITY;
	if (series->flags & SERIES_INTERVAL) {
		double rest = evidence->duration - evidence->losses.duration;
		return evidence->losses.duration > 0 && rest > 0
			       ? fabs(evidence->sums.weight) * evidence->losses.duration / rest
			       : INFINITY;
	}
	if (!series->frequency || !evidence->parallelism)
		return INFINITY;
	double room = evidence->duration / SECOND * evidence->parallelism * series->frequency;
	return fmax(room - evidence->sums.samples, 1) * evidence_period(evidence);
}

double evidence_lost_weight(const struct evidence *evidence)
{
	// Not every record is a sample, and no more can be lost than is missing.
	double weight = evidence->losses.lost * evidence_period(evidence);
	struct reckoning reckoning =
		evidence->has & AUDIT_IS_CLOCK ? weigh_cpu_time(evidence) : weigh_count(evidence);
	if (!reckoning.is_made)
		return fmin(weight, most_lost_by_time(evidence));
	return fmin(weight, fmax(reckoning.counted - reckoning.sampled, sqrt(reckoning.variance)));
}

/** Why samples are missing from the time or the count that the event did see. */
static unsigned explain_unsampled(const struct evidence *evidence, double missing, double notable)
{
	const struct series *series = evidence->series;
	bool is_clock = evidence->has & AUDIT_IS_CLOCK;
	double lost = evidence_lost_weight(evidence);
	unsigned causes = lost > notable ? CAUSE_LOST : 0;
	if (missing - lost <= notable)
		return causes;
	if (is_clock && !series->frequency && (double)series->period < SHORTEST_PERIOD)
		return causes | CAUSE_SHORT_PERIOD;
	if (evidence->losses.throttled)
		return causes | CAUSE_THROTTLED;
	if (!is_clock)
		return causes | CAUSE_UNFINISHED_PERIODS;
	return causes |
	       (evidence->has & AUDIT_IS_PER_TASK ? CAUSE_BRIEF_TASKS : CAUSE_MISSED_TIMER);
}

/** The scheduler counts a task's time from before its events resume until after they pause. */
static unsigned explain_unfollowed(const struct evidence *evidence)
{
	// The record that tells of an escape may be among the lost.
	if (evidence->has & AUDIT_KEPT_TASKS && !evidence->losses.lost)
		return CAUSE_SWITCHES;
	return evidence->has & AUDIT_IS_PER_TASK ? CAUSE_SET_UID : CAUSE_LEFT_CGROUP;
}

static unsigned explain_cpu_time(const struct evidence *evidence, const struct reckoning *reckoning)
{
	double notable = NOTABLE_PART * (reckoning->counted - reckoning->sampled);
	double unfollowed = unfollowed_time(evidence);
	unsigned causes =
		evidence->followed - evidence->running > notable ? CAUSE_SHARED_COUNTER : 0;
	if (evidence->has & AUDIT_IS_CLOCK)
		causes |= explain_unsampled(evidence,
					    reckoning->counted - reckoning->sampled -
						    unfollowed * sampled_modes(evidence),
					    notable);
	// The events miss the end of every task too, which brief ones are enough to explain.
	if (unfollowed * sampled_modes(evidence) > (causes & CAUSE_BRIEF_TASKS ? 2 : 1) * notable)
		causes |= explain_unfollowed(evidence);
	return causes;
}

static unsigned explain_count(const struct evidence *evidence, const struct reckoning *reckoning)
{
	double missing = reckoning->counted - reckoning->sampled;
	return explain_unsampled(evidence, missing, NOTABLE_PART * missing);
}

static struct comparison
compare(const struct evidence *all, unsigned count,
	struct reckoning (*weigh)(const struct evidence *),
	unsigned (*explain)(const struct evidence *, const struct reckoning *), unsigned *causes)
{
	// One input that is far off must not vanish among many good ones, nor cancel another.
	struct reckoning sum = { 0 };
	double short_by = 0, over_by = 0;
	for (unsigned i = 0; i < count; i++) {
		struct reckoning one = weigh(&all[i]);
		sum = (struct reckoning){ sum.is_made || one.is_made, sum.counted + one.counted,
					  sum.sampled + one.sampled, sum.variance + one.variance,
					  sum.slack + one.slack };
		short_by += fmax(find_difference(&one, 2), 0);
		over_by += fmin(find_difference(&one, 2), 0);
	}
	double unaccounted = find_difference(&sum, 1);
	if (!unaccounted)
		unaccounted = short_by ? short_by : over_by;
	for (unsigned i = 0; unaccounted > 0 && i < count; i++) {
		struct reckoning one = weigh(&all[i]);
		if (one.counted - one.sampled >= unaccounted / count / 2)
			*causes |= explain(&all[i], &one);
	}
	*causes |= unaccounted < 0 ? CAUSE_EXCESS : 0;
	return (struct comparison){ sum.is_made, whole_number(sum.counted),
				    whole_number(sum.sampled), whole_number(unaccounted) };
}

static void find_other_mode(struct event_audit *audit, const struct evidence *all, unsigned count)
{
	double time = 0;
	for (unsigned i = 0; i < count; i++) {
		if (!has_one_mode(&all[i]) || !weigh_cpu_time(&all[i]).is_made)
			continue;
		time += all_time(&all[i]) * (1 - sampled_modes(&all[i]));
		audit->other_mode_is_user = all[i].series->flags & SERIES_NO_USER;
	}
	if (time > BIAS * (double)audit->cpu_time.counted + LONGEST_TICK)
		audit->other_mode = whole_number(time);
}

/** Whether a telling part is missing, apart from stolen time and one unfinished period. */
static bool falls_short(const struct evidence *all, unsigned count, const struct event_audit *audit)
{
	double time = 0, stolen = 0, period = 0;
	for (unsigned i = 0; i < count; i++) {
		time += all_time(&all[i]);
		stolen += fabs(all[i].stolen);
		period = fmax(period, evidence_period(&all[i]));
	}
	const struct comparison *own = audit->count.is_made ? &audit->count : &audit->cpu_time;
	double missing = (double)own->counted - (double)own->sampled;
	if (audit->count.is_made)
		return missing > period && missing >= TELLING_PART * (double)own->counted;
	return missing - stolen > EDGES + period && missing - stolen >= TELLING_PART * time;
}

struct event_audit audit_judge(const struct evidence *all, unsigned count, bool is_damaged)
{
	struct event_audit audit = { 0 };
	audit.cpu_time = compare(all, count, weigh_cpu_time, explain_cpu_time, &audit.causes);
	audit.count = compare(all, count, weigh_count, explain_count, &audit.causes);
	find_other_mode(&audit, all, count);
	unsigned nr_audited = 0;
	for (unsigned i = 0; i < count; i++)
		nr_audited += weigh_cpu_time(&all[i]).is_made || weigh_count(&all[i]).is_made;
	if (audit.cpu_time.unaccounted || audit.count.unaccounted) {
		audit.verdict = AUDIT_DISAGREES;
		audit.causes |= is_damaged ? CAUSE_DAMAGE : 0;
	} else {
		audit.verdict = !nr_audited	     ? AUDIT_NONE
				: nr_audited < count ? AUDIT_PARTIAL
						     : AUDIT_AGREES;
		audit.falls_short = nr_audited && falls_short(all, count, &audit);
	}
	return audit;
}
