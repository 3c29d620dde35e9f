// The archive files of a recording: their names, and the removal of old ones under rotation.
#pragma once

#include "capture/live/recorder.h"

/** Only options has to be set. */
struct shelf {
	const struct record_options *options;

	// Private.
	GQueue open, finished; // of paths, oldest first
	unsigned nr_created;
};

/** Creates the next archive and returns its descriptor, or -1. The shelf owns *@path. */
int shelf_create(struct shelf *shelf, const char **path, GError **error);

/** Counts the oldest open archive as finished, and removes those of ours that are too many. */
void shelf_retire(struct shelf *shelf);

void shelf_clear(struct shelf *shelf);
