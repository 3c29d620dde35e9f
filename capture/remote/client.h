// This machine's end of a remote recording: it has the box record, and keeps the archive as a
// recording here would.
#pragma once

#include "capture/record/recorder.h"

struct remote_options {
	const char *host, *via; // one of them
	bool sudo;
	int64_t timeout;  // nanoseconds of silence after which either end gives up
	char **arguments; // for the recorder there, from its name on
	void (*on_start)(const struct record_options *options); // once that has them
};

static inline bool remote_is_wanted(const struct remote_options *remote)
{
	return remote->host || remote->via;
}

/**
 * Like record(), but of @options only the output counts, and result->wait_status is that of the
 * recorder on the box. That has said why if it failed, and then result->nr_archives is 0.
 */
bool remote_record(const struct remote_options *remote, const struct record_options *options,
		   struct feedback *feedback, struct record_result *result, GError **error);
