// Loads OProfile sessions: those of OProfile itself, whose samples are in files under {root} and
// {kern}, and those of our operf, whose runs are archives.
#pragma once

#include "formats/in/import.h"

#define SESSION_ARCHIVED_SAMPLES "var/lib/oprofile/samples" // in an oparchive

/** How much of OProfile's own samples is needed. Less loads faster, in less memory. */
enum session_depth {
	DEPTH_ADDRESSES,
	DEPTH_SYMBOLS, // code that can have no name gets one frame for each image
	DEPTH_IMAGES,  // all code does, and there are no arcs
};

/** A file that was read. For a run of operf, the rest is zero. */
struct session_file {
	char *name;
	struct sample context; // the series, thread and CPU of its samples
	uint32_t object;
};

/** Returns an empty array of struct session_file that owns their names. */
GArray *session_files_new(void);

struct session_options {
	struct import_options import;
	const char *session_dir; // below the input, where it could hold several; or NULL
	const char *name;	 // of the session; NULL for the default
	const char *root;	 // a folder to put before the paths of binaries, or NULL
	bool is_archive;	 // the input has the binaries, so this machine's are not looked at
	enum session_depth depth;
	GArray *files; // if not NULL, gets each struct session_file
};

/**
 * Adds a session in @input to @profile. @input is an oparchive folder, a session directory, a
 * folder below that, or a tarball of one of them. A bad file costs a note.
 */
bool session_load(struct profile *profile, const struct input *input,
		  const struct session_options *options, struct feedback *feedback, GError **error);
