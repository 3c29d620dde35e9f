// What the commands that rewrite archives share: where the result goes, and saving it.
#pragma once

#include "archive/container_writer.h"
#include "cli/reading.h"

/** Starts zeroed. */
struct rewriting {
	struct reading reading;
	const char *output; // NULL for the input itself
};

/**
 * Loads the inputs. Without an output, standard input goes to standard output, and any other input
 * must be one plain archive file, so that a file never changes its format under its name.
 */
bool rewriting_load(struct rewriting *rewriting, GError **error);

/** Replaces the profile with @edited. */
void rewriting_advance(struct rewriting *rewriting, struct profile *edited);

/** @in_place says what becomes of the input if there is no output. A damaged one is always kept. */
bool rewriting_save(const struct rewriting *rewriting, enum container_save_mode in_place,
		    GError **error);
