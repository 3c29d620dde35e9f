// Accounts for what the kernel did not record: records that it lost, and events that it throttled.
#pragma once

#include "capture/shared/output.h"

#define GAPS_CPUS 1024 // a greater number shares its slot, which only shortens a gap

struct gaps {
	const struct output *output;
	uint64_t last_time[GAPS_CPUS]; // of each CPU's newest record
	GHashTable *throttled;
};

void gaps_init(struct gaps *gaps, const struct output *output);
void gaps_clear(struct gaps *gaps);

/** For every record, after it has been dealt with. */
static inline void gaps_note_record(struct gaps *gaps, int32_t cpu, uint64_t time)
{
	if (cpu >= 0)
		gaps->last_time[cpu % GAPS_CPUS] = time;
}

/** A loss that is told at @time began after the CPU's previous record. */
static inline uint64_t gaps_loss_start(const struct gaps *gaps, int32_t cpu, uint64_t time)
{
	return (cpu >= 0 ? gaps->last_time[cpu % GAPS_CPUS] : 0) ?: time;
}

/** @series may be 0. Returns as much of @amount as counts. */
uint64_t gaps_lose(struct gaps *gaps, uint64_t amount, uint32_t series, int32_t cpu, uint64_t time);

/** @stream identifies the event on one CPU or thread. */
void gaps_throttle(struct gaps *gaps, uint64_t stream, uint32_t series, uint64_t time);
void gaps_unthrottle(struct gaps *gaps, uint64_t stream, uint64_t time);

/** Ends every pause at @time, since an event that is closed while paused never says so. */
void gaps_settle(struct gaps *gaps, uint64_t time);
