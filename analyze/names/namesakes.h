// Which routines are one function. The name decides, so that builds, paths and compilers may
// differ; only functions that share a name are told apart, by as little of their place as it takes.
#pragma once

#include "analyze/analysis.h"

struct namesake {
	const struct routine *routine;
	uint32_t side;	// 0, or 1 for the other profile of a comparison
	uint32_t index; // the caller's

	// Results.
	uint32_t function; // from 0
	const char *place; // such as "util.c"; "" if the name says it all
};

enum namesake_scope {
	NAMESAKES_IN_ONE_OBJECT, // a name is split only if some object defines it in two files
	NAMESAKES_ANYWHERE,
};

/** Sorts @all (of struct namesake) by function, and returns their number. @texts keeps places. */
uint32_t namesakes_settle(GArray *all, enum namesake_scope scope, GStringChunk *texts);

/** "name", or "name (place)", which lasts as long as @texts and the routine. */
const char *namesake_label(const struct namesake *namesake, GStringChunk *texts);

struct matched_function {
	const char *name, *place, *label;
};

/** The functions of two profiles. Its strings last as long as it and the analyses. */
struct function_match {
	struct matched_function *functions;
	uint32_t nr_functions;
	uint32_t *before, *after; // by routine: its function

	// Private.
	GStringChunk *texts;
	GPtrArray *stand_ins;
};

struct function_match *function_match_build(const struct analysis *before,
					    const struct analysis *after);
void function_match_free(struct function_match *match);
typedef struct function_match FunctionMatch;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionMatch, function_match_free)
