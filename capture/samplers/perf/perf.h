// The perf sampler's parts, for one that builds on it.
#pragma once

#include "base/row_map.h"
#include "capture/convert/perf/decoder.h"
#include "capture/samplers/perf/follower.h"
#include "capture/samplers/perf/pursuit.h"
#include "capture/samplers/perf/wait_budget.h"

/** How every sample of ours begins. */
struct sample_start {
	struct perf_event_header header;
	uint64_t id, ip;
	int32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
};

struct perf_sampler {
	struct event_set set;
	uint64_t spare[8192]; // for ring_peek()

	/** Empties the sample ring @index as far as its head. False if records had to be left. */
	bool (*drain_ring)(struct perf_sampler *perf, unsigned index);

	/** Unless NULL, hears of the @processes, as pid_t, that have been given late events. */
	void (*adopt)(const struct sampler *sampler, const GArray *processes);

	// Private.
	struct follower follower;
	struct pursuit *pursuit; // of a service, or NULL
	struct wait_budget wait_budget;
	int64_t first_exec; // of a command, before which it is ours and not sampled

	// Forgotten every MEMO_LIFE, so that they do not grow.
	int64_t memo_time;
	struct row_map streams; // to the ID of the open event whose samples count

	struct perf_decoder decoder; // in the worker
};

/** @perf is zeroed, and from g_malloc(). It takes over the @attrs of attrs_plan(). */
void perf_sampler_init(struct perf_sampler *perf, GArray *attrs);

// As in struct sampler_type.
bool perf_sampler_open(struct sampler *sampler, pid_t command, struct feedback *feedback,
		       GError **error);
bool perf_sampler_drain(struct sampler *sampler);
bool perf_sampler_has_ended(struct sampler *sampler);
void perf_sampler_stop(struct sampler *sampler);
void perf_sampler_close(struct sampler *sampler, uint64_t nr_samples);

/** Whether @time is before the exec of a command, until which it is ours. */
static inline bool perf_sampler_is_early(const struct perf_sampler *perf, uint64_t time)
{
	return (int64_t)time < perf->first_exec;
}

/** Returns the event of @sample, or NULL if that is to be passed over. */
const struct event_attr *perf_sampler_admit(struct perf_sampler *perf,
					    const struct sample_start *sample);

/** Passes on an admitted sample with the kernel's own copy of the stack, if there is room. */
void perf_sampler_take_sample(struct perf_sampler *perf, const struct sample_start *sample,
			      const struct event_attr *event);

/** Passes on any other record, and returns the copy. @reserve and NULL are as in outlet_room(). */
struct perf_event_header *perf_sampler_copy_record(struct perf_sampler *perf,
						   const struct perf_event_header *record,
						   unsigned reserve);

/** In the worker: the decoder that knows its events, and feeds @converter. */
struct perf_decoder *perf_sampler_decoder(struct perf_sampler *perf, struct converter *converter);
