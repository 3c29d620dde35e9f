// Copies files into archives and finishes them, on threads of low priority. Binaries have a thread
// to themselves, so that a debug file of gigabytes does not keep them out of a killed recording.
// The calls are for the converter's thread, and none but filer_free() waits.
#pragma once

#include <stdatomic.h>

#include "archive/container/writer.h"
#include "archive/locate/file_index.h"
#include "capture/record/worker/files/mapped_file.h"
#include "capture/record/worker/files/piece.h"

/** One archive file that is being written. */
struct volume {
	struct container_writer *writer;
	struct open_piece *piece; // which owns the writer, if this is one of a store

	// Private.
	_Atomic uint64_t promised; // the size of the files that are being copied
	bool has_told_of_samples;
	GHashTable *queued;		  // a set of what tells files apart
	struct source_collector *sources; // or NULL; only the thread for companions uses it
	GHashTable *views;		  // a set of those in which sources will be opened
};

struct filer;

/** @index may be NULL. Numbers of files and bytes are added to @result. */
struct filer *filer_new(const struct record_options *options, struct requests *requests,
			const struct file_index *index, struct feedback *feedback,
			struct record_result *result, GError **error);

/** Waits until all is written. Fails if anything could not be. */
bool filer_free(struct filer *filer, GError **error);

/** @start is in nanoseconds since 1970. */
struct volume *filer_open_volume(struct filer *filer, int64_t start, GError **error);

/** Call it after a flush, if recording goes on: with samples, @volume may displace another. */
void filer_publish_volume(struct filer *filer, struct volume *volume);

/** Finishes and frees @volume once its files are in. */
void filer_close_volume(struct filer *filer, struct volume *volume);
unsigned filer_nr_open_volumes(const struct filer *filer);

/** Stores @file and its debuginfo, or why they are missing, unless @volume has them. */
void filer_add_file(struct filer *filer, struct volume *volume, struct mapped_file *file);

/** Takes a segment's profile that has been written in full. */
void filer_add_profile(struct filer *filer, struct volume *volume, struct profile *profile);

/** Returns a descriptor of the separate debug file of @file, or -1. */
int filer_open_debuginfo(struct filer *filer, const struct mapped_file *file);

/** The size of @volume once the files that are being copied are in, at most. */
uint64_t volume_size(struct volume *volume);
