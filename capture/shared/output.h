// The profile that the converter's parts are filling just now.
#pragma once

#include "archive/model/profile.h"

struct output {
	struct profile *profile;
	uint32_t source;
	uint32_t epoch;	     // counts the profiles, from 1
	uint64_t start_time; // on the records' clock
};

/** A row's id, remembered for as long as the same profile is being filled. */
struct cached_id {
	uint32_t id, epoch;
};

/** Returns 0 if the row is not in the present profile. */
static inline uint32_t output_recall(const struct output *output, struct cached_id cached)
{
	return cached.epoch == output->epoch ? cached.id : 0;
}

static inline uint32_t output_remember(const struct output *output, struct cached_id *cached,
				       uint32_t id)
{
	*cached = (struct cached_id){ id, output->epoch };
	return id;
}

/** A record's time as the profile has it: since the start, rounded to whole microseconds. */
static inline int64_t output_time(const struct output *output, uint64_t time)
{
	uint64_t since = time > output->start_time ? time - output->start_time : 0;
	return (MIN(since, (uint64_t)INT64_MAX / 2) + 500) / 1000 * 1000;
}

static inline void output_remark(const struct output *output, const char *text)
{
	profile_remark_on(output->profile, output->source, text);
}
