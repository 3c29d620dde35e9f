// Where a command's result goes.
#pragma once

#include "base/os/draft.h"
#include "formats/out/encoders/text_table.h"

/** A zeroed output is closed. Only one may be open at a time. */
struct output_file {
	FILE *file;
	struct text_style style; // without a width, unless it is a terminal

	// Private.
	char *path;
	struct draft draft;
	bool has_old_end; // it is written over an earlier text
};

/** Whether both paths lead to one existing file. */
bool output_is_same_file(const char *a, const char *b);

/**
 * NULL or "-" is standard output. Fails if @path is an archive. A regular file is replaced only by
 * output_finish(); a link or a device is written in place, and a descriptor is added to.
 */
bool output_open(struct output_file *output, const char *path, GError **error);

/** Likewise, always in place, so that it can be followed. Only writing changes the file. */
bool output_open_in_place(struct output_file *output, const char *path, GError **error);

/** Fails if any write has. */
bool output_flush(struct output_file *output, GError **error);

/** Flushes and closes. */
bool output_finish(struct output_file *output, GError **error);

/** Discards what was not finished. */
void output_clear(struct output_file *output);
typedef struct output_file Output;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)
