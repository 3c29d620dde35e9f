// Where the samples come from: a store of the user's, or a recorder that fills a private one.
#pragma once

#include "cli/top/top.h"

struct feed {
	char *store;
	pid_t recorder; // 0 if there is none, or no more
	int status;	// to exit with

	// Pipes to read, or -1: what the recorder has to say, and what its command prints.
	int notes, output;

	// Private.
	char *folder, *frozen;
	int lifeline;
	pid_t janitor;
	GArray *family; // of the recorder, when it was told to stop
};

/** Unless it @captures_output, a command's goes to standard error. Call it before any thread. */
bool feed_open(struct feed *feed, struct top_options *options, bool captures_output,
	       GError **error);

/** Tells the recorder and its command to end. What the command leaves is ended by feed_close(). */
void feed_stop(struct feed *feed);

/** Whether the recorder has just ended. */
bool feed_reap(struct feed *feed);

/** Keeps what the store holds now from expiring, until feed_thaw(). On failure nothing is kept. */
bool feed_freeze(struct feed *feed, GError **error);
void feed_thaw(struct feed *feed);

/** The store to read. */
const char *feed_store(const struct feed *feed);

/** Removes all that it has made. The recorder has ended. */
void feed_close(struct feed *feed);
