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
};

/** Whether both paths lead to one existing file. */
bool output_is_same_file(const char *a, const char *b);

/** Fails if @path is empty, or an archive, which a report must not replace. */
bool output_check_path(const char *path, GError **error);

/** NULL or "-" is standard output. A regular file is replaced only by output_finish(). */
bool output_open(struct output_file *output, const char *path, GError **error);

/** Flushes and closes, and fails if any write has. */
bool output_finish(struct output_file *output, GError **error);

/** Discards what was not finished. */
void output_clear(struct output_file *output);
typedef struct output_file Output;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)
