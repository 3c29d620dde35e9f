#include "capture/samplers/perf/wait_budget.h"

#include "capture/target/clock.h"

#define STACKS_PER_CPU 1000 // a second
#define LEAST_STACKS 2000
#define MOST_STACKS 8000
#define BURST (500 * MILLISECOND) // so much of the budget may be spent at once

void wait_budget_spend(struct wait_budget *budget, const struct event_set *set)
{
	int64_t rate = STACKS_PER_CPU * (int64_t)set->ring_cpus->len;
	budget->owed += SECOND / CLAMP(rate, LEAST_STACKS, MOST_STACKS);
}

int64_t wait_budget_enforce(struct wait_budget *budget, const struct event_set *set, int64_t now)
{
	budget->owed = MAX(budget->owed - (budget->time ? now - budget->time : 0), 0);
	budget->time = now;
	enum wait_pace pace = MIN(budget->owed / BURST, PACE_NONE);
	if (pace != budget->pace && set->sampler.has_started) {
		if (pace == PACE_ALL || budget->pace == PACE_ALL) {
			event_set_pause(set, WAIT_ROLE_LEAVING, pace != PACE_ALL);
			event_set_pause(set, WAIT_ROLE_WAKING, pace != PACE_ALL);
		}
		// Its pauses also shift it against a loop that is in step with its period.
		event_set_pause(set, WAIT_ROLE_THINNED, pace != PACE_THINNED);
		budget->pace = pace;
	}
	return budget->pace == PACE_ALL ? INT64_MAX : now + budget->owed - budget->pace * BURST + 1;
}
