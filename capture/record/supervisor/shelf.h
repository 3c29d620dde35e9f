// The archive files of a recording: their names, and the removal of old ones under rotation. An
// archive whose name is free has it from the start. Otherwise it is a draft until it holds samples.
#pragma once

#include "capture/record/recorder.h"

/** Only options has to be set. */
struct shelf {
	const struct record_options *options;

	bool holds_samples;
	bool is_discarded; // the archive had no samples, and its name was taken

	// Private.
	GQueue open, finished; // oldest first
	unsigned last_number;
	bool is_announced;
	char *kept; // where the earlier file went
	GError *error;
};

/** Creates the next archive and returns its descriptor, or -1. The shelf owns *@path. */
int shelf_create(struct shelf *shelf, const char **path, GError **error);

/** The newest archive holds samples. Unless it @goes_on, it gets its name once it is finished. */
void shelf_note_samples(struct shelf *shelf, bool goes_on);

/** Counts the oldest open archive as finished, and removes those of ours that are too many. */
void shelf_retire(struct shelf *shelf);

/** Fails if an archive could not have its name. One that never @started is removed. */
bool shelf_close(struct shelf *shelf, bool started, struct feedback *feedback, GError **error);
