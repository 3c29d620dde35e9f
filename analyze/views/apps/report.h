// The view by application, image and symbol: applications hold images, images hold symbols, and
// each has a count for each class of samples. Inlined code belongs to the symbol around it.
// Every `const char *` is clean text that lasts as long as the report and its analysis.
#pragma once

#include "analyze/views/apps/context.h"

enum app_merge {
	MERGE_CPU = 1 << 0,
	MERGE_LIB = 1 << 1, // each image is an application of its own
	MERGE_TID = 1 << 2,
	MERGE_TGID = 1 << 3,
	MERGE_UNIT_MASK = 1 << 4,
	MERGE_PERIOD = 1 << 5, // setups are the analysis's events, in its order
	MERGE_TO_EVENTS = MERGE_CPU | MERGE_TID | MERGE_TGID | MERGE_UNIT_MASK | MERGE_PERIOD,
};

enum app_sort_key {
	SORT_SAMPLE,
	SORT_IMAGE,
	SORT_APP,
	SORT_SYMBOL,
	SORT_DEBUG,
	SORT_VMA,
	NR_SORT_KEYS
};

struct app_symbol;

/** Says which samples are wanted. @app is NULL if each image is its own. */
struct app_filter {
	bool (*takes_event)(const void *user, const struct analysis *analysis, uint32_t event,
			    uint32_t series);
	bool (*takes_thread)(const void *user, const struct analysis *analysis, uint32_t thread);
	bool (*takes_cpu)(const void *user, int32_t cpu); // NUMBER_UNKNOWN only if it takes all
	bool (*takes_symbol)(const void *user, const char *app, const struct app_symbol *symbol);
};

struct app_options {
	const struct app_filter *filter; // NULL takes all
	const void *user;		 // for it
	unsigned merge;			 // enum app_merge
	const char *sole_app;		 // if set, every image counts as this application's
	double threshold;		 // percent of some class
	const bool *by_weight;		 // or NULL: by event, whether to count in its unit
	bool in_samples;		 // such counts are shown as samples of the mean weight

	bool threads_own; // separated threads are owners, as XML has them, rather than classes
	bool details;	  // fill app_row.details
	bool call_graph;  // fill app_row.callers and callees
	bool call_sites;  // fill app_report.calls, preferring counted calls to samples
	bool entry_lines; // a symbol's place is its first instruction's, not its definition's
	bool mangled;	  // names stay as the linker has them
	void (*respell)(char **name); // or NULL: replaces a demangled name. It runs in the sandbox.

	enum app_sort_key sort[NR_SORT_KEYS]; // ties go by the other keys, in the order of the enum
	unsigned nr_sort_keys;
	bool reverse;
	bool long_names; // paths are shown, and so sorted, whole
};

/** An event as it was set up. */
struct app_setup {
	const char *name, *description; // the description may be ""
	uint64_t count, mask;		// for an event sampled by frequency, the mean period
	uint32_t event;			// index in analysis->events
};

static inline bool app_counts_weight(const struct app_options *options, uint32_t event)
{
	return options->by_weight && options->by_weight[event];
}

/** One pair of columns. A number is NUMBER_UNKNOWN unless samples are separated by it. */
struct app_class {
	uint32_t setup; // index in report->setups
	int32_t cpu, tgid, tid;
};

enum app_axis {
	AXIS_EVENT,
	AXIS_TGID,
	AXIS_TID,
	AXIS_CPU,
	NR_AXES
};

static inline int32_t app_class_id(const struct app_class *class, enum app_axis axis)
{
	return (int32_t[]){ class->setup, class->tgid, class->tid, class->cpu }[axis];
}

/** "Counts" are a GArray of these in order of class, without the empty ones. NULL has none. */
struct app_count {
	uint32_t class; // index in report->classes
	int64_t samples;
};

struct app_symbol {
	const char *name, *linkage_name; // the image's path, for code that has no symbol
	const char *image;
	const char *file;	// "" if unknown
	const char *definition; // the file, whatever app_options.entry_lines says
	uint32_t line;
	uint32_t object;
	uint32_t routine;      // index in analysis->routines
	uint64_t address;      // link-time
	uint64_t offset, size; // in the object; the size is 0 if unknown
	bool named;
};

/** The samples of one class at one address. */
struct app_detail {
	uint32_t frame, class;
	int64_t samples;
	uint64_t offset; // the frame's, at hand for sorting
};

struct app_arc {
	const struct app_row *row; // at the other end; it need not be listed
	GArray *counts;
	bool self; // stands for the row's own samples among its callees
};

/** A symbol as one owner used it. */
struct app_row {
	const struct app_symbol *symbol;
	struct app_module *module;
	GArray *counts;
	GArray *details;	   // of struct app_detail, by address and then class; or NULL
	GArray *callers, *callees; // of struct app_arc, the heaviest nearest the row; or NULL
	GArray *caller_counts, *callee_counts; // their sums
	bool selected;
};

/** An image as one owner used it. */
struct app_module {
	const char *image;
	struct app_owner *owner;
	GArray *counts;
	GPtrArray *rows; // the listed ones, in the report's order
	bool selected;
};

/** An application; with threads_own, one thread of it. */
struct app_owner {
	const char *app;
	int32_t tgid, tid; // or NUMBER_UNKNOWN
	bool is_target;	   // it is the program that was profiled
	GArray *counts;
	GPtrArray *modules; // the selected ones, heaviest first
};

struct app_call {
	struct app_row *caller, *callee;
	uint32_t site; // frame, in the caller
	uint32_t class;
	int64_t samples;
};

struct app_report {
	const struct analysis *analysis;
	struct app_options options;

	GArray *setups;	      // of struct app_setup
	GArray *classes;      // of struct app_class; none if no sample was selected
	bool varies[NR_AXES]; // among the classes
	GArray *counts;	      // of everything selected, whatever the threshold
	GPtrArray *owners;    // those with a selected module, heaviest first
	GPtrArray *rows;      // selected, and not under the threshold
	GArray *calls;	      // of struct app_call

	bool many_apps;	 // owners differ in their application
	bool dependents; // some row's image is not its application
	bool wide;	 // some symbol's address needs more than 32 bits

	// Private: all that was made, listed or not.
	GPtrArray *all_owners, *all_modules, *all_rows, *all_symbols;
	GHashTable *texts;
};

/** The analysis, and what @options points to, must outlive the report. */
struct app_report *app_report_build(const struct analysis *analysis,
				    const struct app_options *options);
void app_report_free(struct app_report *report);
typedef struct app_report AppReport;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AppReport, app_report_free)

/** Returns the owners that have a listed row: by process and thread, the profiled program first. */
GPtrArray *app_report_listed_owners(const struct app_report *report);

/** The samples of @class among @counts. */
int64_t app_counts_get(const GArray *counts, uint32_t class);

/** The number to print for @amount, which is a count of @class. */
int64_t app_shown_count(const struct app_report *report, uint32_t class, int64_t amount);

/** Adds to *@counts, which may be NULL. */
void app_counts_add(GArray **counts, uint32_t class, int64_t samples);
void app_counts_add_all(GArray **counts, const GArray *more);

/** The percentage that @counts has of @whole in @class; 0 if there is no whole. */
double app_counts_percent(const GArray *counts, const GArray *whole, uint32_t class);

/** Heaviest first. Only the first class counts. */
int app_counts_compare(const GArray *a, const GArray *b);

/** Adds one frame's details, from *@next on, to *@counts. Steps past them; returns the frame. */
uint32_t app_details_next(const GArray *details, unsigned *next, GArray **counts);

/** Whether @counts reaches @threshold percent of @whole in some class. */
bool app_counts_reach(const GArray *counts, const GArray *whole, double threshold);

/** Orders two rows, which may be of different reports, as @options asks. */
int app_row_compare(const struct app_row *a, const struct app_row *b,
		    const struct app_options *options);

/** The innermost source line of a frame. */
static inline const struct site *app_frame_site(const struct analysis *analysis, uint32_t frame)
{
	return &analysis->sites[analysis->first_site[frame + 1] - 1];
}

/** The source whose CPU a report names. */
static inline const struct source *app_first_source(const struct profile *profile)
{
	return profile_source(profile, profile_len(profile, TABLE_SOURCE) > 1);
}

/** Returns a source's clock speed as a decimal number, "0" if unknown. The caller frees it. */
char *app_source_mhz(const struct profile *profile, const struct source *source);

static inline const struct app_class *app_report_class(const struct app_report *report,
						       uint32_t index)
{
	return &g_array_index(report->classes, struct app_class, index);
}

static inline const struct app_setup *app_report_setup(const struct app_report *report,
						       uint32_t index)
{
	return &g_array_index(report->setups, struct app_setup, index);
}

/** A path as the report shows it. */
const char *app_shown_path(const struct app_options *options, const char *path);
