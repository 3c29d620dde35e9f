// The costs of chosen functions, laid against their source lines and their instructions.
// Every `const char *` is clean text that lasts as long as the annotation and its analysis.
// Every `struct cost *` has one element for each event of the analysis, and is never NULL.
#pragma once

#include "analyze/analysis.h"

enum assembly_syntax {
	SYNTAX_ATT, // on x86; other machines have one syntax
	SYNTAX_INTEL,
};

struct annotation_options {
	bool source, assembly; // which texts to fetch. Lines have their costs either way.
	enum assembly_syntax syntax;

	// Local files are read only under these folders. Both are NULL-terminated, or NULL.
	char **source_dirs; // tried with ever shorter tails of a file's path
	char **source_maps; // FROM=TO: a path that begins with FROM is tried under TO

	// Or at the recorded path, if witness.h vouches for it. The file there comes before those
	// of source_dirs, which may be mere namesakes, unless it has been modified.
	bool in_place;
	bool ignore_times; // of local files
};

/** Whether a file's lines are those that were compiled, from the best case to the worst. */
enum source_state {
	SOURCE_ARCHIVED,
	SOURCE_VERIFIED,   // a local file with the checksum that the debuginfo gives
	SOURCE_UNVERIFIED, // a local file, and nothing to check it against
	SOURCE_NEWER_COPY, // likewise; it lies elsewhere, so its later time tells nothing
	SOURCE_MISSING,
	SOURCE_MODIFIED, // the file that was compiled has been written or replaced since
	SOURCE_MISMATCH, // its checksum or its text is not what the debuginfo describes
	NR_SOURCE_STATES
};

static inline bool source_is_wrong(enum source_state state)
{
	return state > SOURCE_MISSING;
}

/** As JSON spells them. */
extern const char *const source_state_names[NR_SOURCE_STATES];

/** Each counts a sample once, and each includes the one before it. */
struct line_costs {
	struct cost *self;	   // in the line's own instructions
	struct cost *with_inlined; // or in code that was inlined at the line
	struct cost *total;	   // or in whatever the line calls
};

struct annotated_line {
	const struct source_file *file;
	uint32_t number;      // 0 for code that the debuginfo gives to no line
	const char *function; // whose line it is
	struct line_costs costs;
};

struct source_file {
	uint32_t index;	  // in annotation->files
	const char *path; // as the debuginfo spells it
	enum source_state state;
	const char *found_at; // the local file, or ""
	GString *characters;  // its lines as clean text, each ended by a NUL
	GArray *text;	      // of uint32_t: where each line starts in them
	GArray *lines; // of struct annotated_line: those with a cost in any function, in order
};

struct annotated_instruction {
	uint64_t address;
	const char *bytes;	 // in hex, without spaces
	const char *text;	 // "" if there is no code to be had, or "(undecodable)"
	uint64_t target;	 // of a direct jump or call, if it has a name
	const char *target_name; // such as "parse+0x1c", or ""
	const char *symbol;	 // the linkage name of the copy or clone that holds it, or ""
	bool starts_run;	 // it does not follow on from the one before it

	const struct source_file *file; // of its innermost line, or NULL
	uint32_t line;
	const char *function; // the innermost, which may be inlined into the annotated one
	const struct source_file
		*call_file; // if so, the annotated one's line that calls it; or NULL
	uint32_t call_line;

	struct cost *self, *total; // a call's total includes the callee
};

struct annotated_function {
	uint32_t routine;
	const struct source_file *file; // of the definition, or NULL
	struct line_costs costs;

	// Of struct annotated_line: those with a cost, in the function and in all that was inlined
	// into it. Its own file comes first, and each file's lines are together and in order.
	GArray *lines;

	// Of struct annotated_instruction, by address: all of each copy that has samples, or only
	// the sampled addresses if the code cannot be had. Empty unless assembly was asked for.
	GArray *instructions;
	const char *assembly_problem; // why instructions have no text, or ""
};

struct annotation {
	struct annotated_function *functions; // in the order asked for
	uint32_t nr_functions;
	GPtrArray *files; // of struct source_file
	const struct analysis *analysis;

	struct annotation_private *private;
};

/**
 * Returns the indexes (uint32_t) of the routines in which most samples fell, counting what
 * was inlined into them, hottest first: at most @limit unless that is 0, and only those that reach
 * @threshold percent of some event.
 */
GArray *annotation_hottest(const struct analysis *analysis, uint32_t limit, double threshold);

/** Of named routines: the @top hottest, and the first @top by self cost and by total cost. */
GArray *annotation_prominent(const struct analysis *analysis, uint32_t top);

/**
 * The sampled routines, apart from @others, whose source is stored. With @anywhere, all those that
 * name a source file, since it may be found outside the archive.
 */
GArray *annotation_with_source(const struct analysis *analysis, const GArray *others,
			       bool anywhere);

/**
 * Annotates @routines (of uint32_t, each once). It cannot fail: what is missing is said in the
 * result, and a wrong source is also a note.
 */
struct annotation *annotation_build(const struct analysis *analysis, const GArray *routines,
				    const struct annotation_options *options);
void annotation_free(struct annotation *annotation);
typedef struct annotation Annotation;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Annotation, annotation_free)

/** The text of a line, or NULL if the file is missing or shorter. @file may be NULL. */
static inline const char *source_file_text(const struct source_file *file, uint32_t number)
{
	if (!file || !number || number > file->text->len)
		return NULL;
	return file->characters->str + g_array_index(file->text, uint32_t, number - 1);
}

#define ANNOTATION_DEFAULT_CONTEXT 3
#define ANNOTATION_WHOLE UINT32_MAX // as a context: all of the function, however long

/**
 * Returns a function's lines (struct annotated_line) with others around them, without costs: the
 * whole of a short function, and otherwise @context lines on either side of each.
 */
GArray *annotation_excerpt(const struct annotation *annotation,
			   const struct annotated_function *function, uint32_t context);

/** Whether samples of @event may fall some instructions after the one that caused them. */
bool annotation_event_skids(const struct analysis *analysis, uint32_t event);
