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
	bool must_pause = budget->owed > BURST;
	if (must_pause != budget->is_paused && set->sampler.has_started) {
		event_set_pause_waits(set, must_pause);
		budget->is_paused = must_pause;
	}
	return budget->is_paused ? now + budget->owed - BURST : INT64_MAX;
}
