// Copies files into archives and finishes them, on threads of low priority. Binaries have a thread
// to themselves, so that a debug file of gigabytes does not keep them out of a killed recording.
// The calls are for the converter's thread, and none but store_free() waits.
#pragma once

#include <stdatomic.h>

#include "archive/container/writer.h"
#include "archive/locate/file_index.h"
#include "capture/record/worker/mapped_file.h"
#include "capture/record/worker/piece.h"

/** One archive file that is being written. */
struct volume {
	struct container_writer *writer;
	struct piece *piece; // which owns the writer, if this is one of a store

	// Private.
	_Atomic uint64_t promised; // the size of the files that are being copied
	bool has_told_of_samples;
	GHashTable *queued;		  // a set of what tells files apart
	struct source_collector *sources; // or NULL; only the thread for companions uses it
	GHashTable *views;		  // a set of those in which sources will be opened
};

struct store;

/** @index may be NULL. Numbers of files and bytes are added to @result. */
struct store *store_new(const struct record_options *options, struct requests *requests,
			const struct file_index *index, struct feedback *feedback,
			struct record_result *result);

/** Waits until all is written. Fails if anything could not be. */
bool store_free(struct store *store, GError **error);

/** @start is in nanoseconds since 1970. */
struct volume *store_open_volume(struct store *store, int64_t start, GError **error);

/** Call it after a flush, if recording goes on: with samples, @volume may displace another. */
void store_publish_volume(struct store *store, struct volume *volume);

/** Finishes and frees @volume once its files are in. */
void store_close_volume(struct store *store, struct volume *volume);
unsigned store_nr_open_volumes(const struct store *store);

/** Stores @file and its debuginfo, or why they are missing, unless @volume has them. */
void store_add_file(struct store *store, struct volume *volume, struct mapped_file *file);

/** Takes a segment's profile that has been written in full. */
void store_add_profile(struct store *store, struct volume *volume, struct profile *profile);

/** Returns a descriptor of the separate debug file of @file, or -1. */
int store_open_debuginfo(struct store *store, const struct mapped_file *file);

/** The size of @volume once the files that are being copied are in, at most. */
uint64_t volume_size(struct volume *volume);
