// The formats of `opar export`. Each is one file, and one entry in EXPORT_FORMATS.
#pragma once

#include <stdio.h>

#include "analyze/events/measure.h"

struct export_options {
	bool by_weight[LIMIT_EVENTS]; // where a format has one number a row: see measure_choose()
	bool no_assembly;	      // a page: its functions have only their source
	bool inverted;		      // flame graphs: sampled functions first
	const struct analysis *baseline; // the "before" of a differential view, or NULL
	const char *title;		 // clean text, or NULL
	uint32_t top;	     // formats of bounded size: how many functions; 0 for their default
	int64_t bucket_size; // formats of rows: nanoseconds; 0 for their default
	char **inputs;	     // the files that were read, for commands that a page suggests
	char **source_dirs;  // where the user says that sources are; NULL-terminated, or NULL
	char **source_maps;  // FROM=TO prefixes of source paths; likewise
};

enum export_flag {
	EXPORT_BINARY = 1 << 0,	     // not for a terminal
	EXPORT_ONE_EVENT = 1 << 1,   // holds the first selected event only
	EXPORT_SHORT_NAMES = 1 << 2, // unless --names says otherwise
	EXPORT_NO_ARCS = 1 << 3,     // of a profile of arcs it has self costs only
	EXPORT_HEAP_BLOCKS = 1 << 4, // has the heap's numbers of blocks without being asked
	EXPORT_WALL = 1 << 5,	     // likewise wall time
};

/** The options that only some formats heed. */
enum export_option {
	EXPORT_INVERTED = 1 << 0,
	EXPORT_TITLE = 1 << 1,
	EXPORT_TOP = 1 << 2,
	EXPORT_BUCKET = 1 << 3,
	EXPORT_BASELINE = 1 << 4,
	EXPORT_MEASURE = 1 << 5,
	EXPORT_NO_ASSEMBLY = 1 << 6,
	EXPORT_SOURCE_DIR = 1 << 7,
	EXPORT_SOURCE_MAP = 1 << 8,
};

struct export_format {
	const char *name;
	const char *summary; // for --help
	unsigned flags;	     // enum export_flag
	unsigned heeds;	     // enum export_option

	/** Need not check its writes: the caller looks at @out's error state. */
	bool (*write)(const struct analysis *analysis, const struct export_options *options,
		      FILE *out, GError **error);
};

// clang-format off
#define EXPORT_FORMATS(X) \
	X(xml) X(json) X(folded) X(svg) X(html) X(gmon) X(pprof) \
	X(speedscope) X(firefox) X(callgrind) X(cachegrind) X(grafana) X(openmetrics) X(csv) \
	X(ndjson) X(massif)
// clang-format on

#define X(name) extern const struct export_format export_##name;
EXPORT_FORMATS(X)
#undef X

/** NULL-terminated. */
const struct export_format *const *export_formats(void);

/** How much of @event's unit a sample stands for: as it was asked for, or else on average. */
int64_t export_period(const struct analysis *analysis, const struct event *event);

/** Fails with ERROR_UNSUPPORTED, for a @format that has no negative amounts. */
bool export_refuse_negative(const char *format, GError **error);
