// Which samples a profile specification selects. Reports and oparchive both ask here.
#pragma once

#include "analyze/oprofile/spec.h"
#include "analyze/views/apps/report.h"

/** A specification, and the options that narrow it. */
struct op_filter {
	const struct op_spec *spec;
	bool exclude_dependent;
	bool only_named; // an application's name does not bring in its libraries
	GPtrArray *include_symbols, *exclude_symbols; // of names; or NULL
};

/** For a report's options, with a struct op_filter for `user`. */
extern const struct app_filter op_filter_tests;

/** By the event, the process, the thread and the CPU. */
bool op_match_context(const struct op_filter *filter, const struct analysis *analysis,
		      const struct app_context *context);

/** By what app_thread_app() and app_object_image() gave. */
bool op_match_image(const struct op_filter *filter, const char *app, const char *image);
