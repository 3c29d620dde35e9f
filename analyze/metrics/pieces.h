// Feeds the accounts with what the pieces of a store have gained since the last run.
#pragma once

#include <jansson.h>

#include "analyze/metrics/accounts.h"
#include "archive/container/input.h"

struct store_feed {
	const struct input *store;
	const struct analysis_options *options;
	struct feedback *feedback;
	json_t *marks; // an object that lasts from run to run: how much of each piece has counted
	int64_t since; // the date before which nothing counts
};

/** Returns a message for each piece that could not be read, or NULL if none can be listed. */
GPtrArray *accounts_feed_store(struct accounts *accounts, const struct store_feed *from,
			       GError **error);
