// What the commands that read profiles share: their options, and loading and analysing the inputs.
#pragma once

#include <argp.h>

#include "analyze/analysis.h"
#include "formats/in/import.h"

#define DEFAULT_ARCHIVE "profile.opar"

/** Starts zeroed. */
struct reading {
	char **paths;	    // NULL-terminated
	const char *output; // what follows -o, or NULL
	struct import_options import;
	struct analysis_options options;
	struct selection baseline; // only dates: those of the other side of a comparison
	bool names_are_chosen;
	bool enriches;	    // the command itself applies import.debug_dirs to archives
	bool shows_quality; // the command is for reading it, so losses need no warning besides

	struct profile *profile;
	struct analysis *analysis;
	struct container_summary summary; // summed over the archives
	unsigned nr_unreadable;		  // inputs that were named in a message and passed over
	struct analysis_options borrowed; // private: from the model of reading_analyze_like()
};

void reading_clear(struct reading *reading);
typedef struct reading Reading;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

/** The groups of options that fill a struct reading. */
enum reading_group {
	READING_IMPORT = 1 << 0,   // how to read the files of other profilers
	READING_INPUTS = 1 << 1,   // that, and the inputs themselves: by default profile.opar
	READING_DATES = 1 << 2,	   // --since and --until
	READING_ANALYSIS = 1 << 3, // those, the rest of the selection, and naming
	READING_BASELINE = 1 << 4, // --baseline-since and --baseline-until
};

// For a command that has one of their options without the group.
#define READING_COUNTS_HELP                                                                        \
	"For text that is ambiguous: folded stacks end in 'one' count or in 'two'; SystemTap's "   \
	"counts stand 'before' or 'after' their backtraces"
void reading_parse_counts(struct argp_state *state, const char *text,
			  struct import_options *options);
void reading_parse_filter(struct argp_state *state, const char *text, enum filter filter,
			  struct selection *selection);

/** The @groups and -o fill @reading. The parser of @argp, if any, gets the rest and @request. */
void reading_parse(const struct argp *argp, unsigned groups, int argc, char **argv,
		   struct reading *reading, void *request);

/** With a baseline's range and no paths in @baseline, gives it those of @reading. */
void reading_default_baseline(struct argp_state *state, struct reading *baseline,
			      const struct reading *reading);

/** Whether the result goes to a terminal. */
bool reading_is_for_terminal(const struct reading *reading);

/** Says whether names are short where --names is not given. Without this they are full. */
void reading_default_names(struct reading *reading, bool are_short);

/** Fails if @output, which may be NULL, is one of the files that are to be read. */
bool reading_check_output(const struct reading *reading, const char *output, GError **error);

/** Loads the paths into one profile. Of several, a bad one is passed over and counted. */
bool reading_load(struct reading *reading, GError **error);

/** Checks the output, loads, makes the analysis, and warns of its losses. */
bool reading_analyze(struct reading *reading, GError **error);

/** The same for the other side of a comparison: with the options and baseline dates of @model. */
bool reading_analyze_like(struct reading *reading, const struct reading *model, GError **error);

/** As analysis_find_routines() for each of @patterns. No routine is given twice. */
GArray *reading_find_routines(const struct reading *reading, char **patterns, GError **error);

/** Prints and frees @error, unless it is NULL, clears @reading and returns the exit status. */
int reading_finish(struct reading *reading, GError *error);
