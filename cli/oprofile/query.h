// What opreport, opannotate, opgprof and oparchive share: where the samples are, which of them are
// wanted, and loading them.
#pragma once

#include <argp.h>

#include "analyze/oprofile/match.h"
#include "formats/in/oprofile/session.h"

/** One profile specification and what it gave. A differential has two. */
struct query_side {
	struct profile *profile;
	struct analysis *analysis;
	struct op_filter filter;
	bool by_weight[LIMIT_EVENTS];
	struct app_report *report;
};

/** Starts zeroed. */
struct query {
	char *command_line;
	const char *output; // what follows -o
	const char *session_dir, *root;
	char **image_paths, **words, **merges;
	struct import_options import; // what --counts says
	struct op_spec specs[2];
	unsigned nr_specs;
	struct op_filter filter; // without a specification
	struct app_options options;
	enum session_depth depth;
	bool verbose;
	bool allow_empty;	   // an event without samples gives an empty report, not an error
	struct feedback *feedback; // the caller may replace it after query_parse()
	struct query_side sides[2];
};

void query_clear(struct query *query);
typedef struct query Query;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Query, query_clear)

/**
 * The specification, the options for its place, and -o fill @query. So do, @with_filters, --merge,
 * --exclude-dependent, lists of symbols, --threshold and --demangle. @argp gets the rest.
 */
void query_parse(struct query *query, bool with_filters, const struct argp *argp, int argc,
		 char **argv, void *request);

/** Returns the names of the sessions that @spec asks for. A NULL among them is the default one. */
GPtrArray *query_sessions(const struct op_spec *spec, GError **error);

/** Adds one of those sessions to @profile, and the files that were read to @files, if given. */
bool query_load(const struct query *query, const struct op_spec *spec, const char *name,
		struct profile *profile, GArray *files, GError **error);

/** Warns if the binary of @object is missing. @facts are from object_facts_gather(). */
void query_note_missing(const struct query *query, const struct profile *profile,
			const GArray *facts, uint32_t object);

/** Loads and arranges each side. If a specification matches nothing, says what there is. */
bool query_run(struct query *query, GError **error);

/** Fails, saying what @profile holds. */
bool query_fail_no_match(struct profile *profile, GError **error);

/** Text has one row of columns, so it fails if the classes vary in more than one way. */
bool query_check_axes(const struct app_report *report, GError **error);
