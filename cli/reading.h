// What the commands that read profiles share: their options, and loading and analysing the inputs.
#pragma once

#include <argp.h>

#include "analyze/analysis.h"
#include "formats/in/import.h"

#define DEFAULT_ARCHIVE "profile.opar"

/** Starts zeroed. */
struct reading {
	char **paths; // NULL-terminated
	struct import_options import;
	struct analysis_options options;

	struct profile *profile;
	struct analysis *analysis;
	struct container_summary summary; // summed over the archives
	unsigned nr_unreadable;		  // inputs that were named in a message and passed over
};

void reading_clear(struct reading *reading);
typedef struct reading Reading;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

// Children for a command's argp. The input of each is the struct reading.

/** The arguments that are not options (by default profile.opar), and how to read foreign files. */
extern const struct argp reading_inputs_argp;
/** How to read foreign files, for a command that takes its other arguments itself. */
extern const struct argp reading_import_argp;
/** The selection, inlines, workers and the cache. */
extern const struct argp reading_analysis_argp;
/** The first and the last of those, as most commands take them. */
extern const struct argp_child reading_children[];

/** Loads the paths into one profile. Of several, a bad one is passed over and counted. */
bool reading_load(struct reading *reading, GError **error);

/** Loads, and makes the analysis. */
bool reading_analyze(struct reading *reading, GError **error);

/** The same with the options of @model, for the other side of a comparison. */
bool reading_analyze_like(struct reading *reading, const struct reading *model, GError **error);

/** The exit status of a command that otherwise succeeded. */
int reading_status(const struct reading *reading);
