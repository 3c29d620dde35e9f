// What the commands that rewrite archives share: where the result goes, and saving it.
#pragma once

#include "archive/container/file.h"
#include "cli/common/reading.h"

/** Starts zeroed. */
struct rewriting {
	struct reading reading; // without an output, the result replaces the input

	// Set by loading.
	char *path;	  // of the result
	bool is_in_place; // that is one of the inputs
	struct container_file file;
};

/** What a command does to an input, which decides whether rewriting it in place keeps it. */
enum rewriting_effect {
	REWRITING_IMPROVES, // no
	REWRITING_RECASTS,  // unless an earlier original is there
	REWRITING_DROPS,    // yes
};

/**
 * Loads the inputs. Without an output, standard input goes to standard output, and any other input
 * must be one plain archive file, so that a file never changes its format under its name.
 */
bool rewriting_load(struct rewriting *rewriting, GError **error);

/** Replaces the profile with @edited. */
void rewriting_advance(struct rewriting *rewriting, struct profile *edited);

/** Whatever the @effect, an input is kept if it holds a byte that was not understood. */
bool rewriting_save(struct rewriting *rewriting, enum rewriting_effect effect, GError **error);

/** As reading_finish(). */
int rewriting_finish(struct rewriting *rewriting, GError *error);
