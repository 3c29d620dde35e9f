// An analysis arranged as OProfile sees a profile: applications hold images, images hold symbols,
// and each has a count for each class of samples. Inlined code belongs to the symbol around it.
// Every `const char *` is clean text that lasts as long as the report and its analysis.
#pragma once

#include "analyze/oprofile/spec.h"
#include "analyze/sums/analysis.h"

enum op_merge {
	MERGE_CPU = 1 << 0,
	MERGE_LIB = 1 << 1, // each image is an application of its own
	MERGE_TID = 1 << 2,
	MERGE_TGID = 1 << 3,
	MERGE_UNIT_MASK = 1 << 4,
	MERGE_PERIOD = 1 << 5, // setups are the analysis's events, in its order
};

enum op_demangling {
	OP_DEMANGLE_NORMAL,
	OP_DEMANGLE_NONE,
	OP_DEMANGLE_SMART, // without `std::` and default template arguments
};

enum op_sort_key {
	SORT_SAMPLE,
	SORT_IMAGE,
	SORT_APP,
	SORT_SYMBOL,
	SORT_DEBUG,
	SORT_VMA,
	NR_SORT_KEYS
};

struct op_options {
	const struct op_spec *spec; // or NULL
	unsigned merge;		    // enum op_merge
	const char *sole_app;	    // if set, every image counts as this application's
	bool exclude_dependent;
	GPtrArray *include_symbols, *exclude_symbols; // of names; or NULL
	double threshold;			      // percent of some class
	const bool
		*by_weight; // or NULL: for each event, whether to count in its unit, not in samples

	bool threads_own; // separated threads are owners, as XML has them, rather than classes
	bool details;	  // fill op_row.details
	bool call_graph;  // fill op_row.callers and callees
	bool call_sites;  // fill op_report.calls, preferring counted calls to samples
	bool entry_lines; // a symbol's place is its first instruction's, not its definition's
	enum op_demangling demangling;

	enum op_sort_key sort[NR_SORT_KEYS]; // ties go by the other keys, in the order of the enum
	unsigned nr_sort_keys;
	bool reverse;
	bool long_names; // paths are shown, and so sorted, whole
};

/** An event as it was set up. */
struct op_setup {
	const char *name, *description; // the description may be ""
	const char *token;		// the name, made fit for an XML name
	uint64_t count, mask;		// for an event sampled by frequency, the mean period
	uint32_t event;			// index in analysis->events
};

static inline bool op_counts_weight(const struct op_options *options, uint32_t event)
{
	return options->by_weight && options->by_weight[event];
}

/** One pair of columns. A number is NUMBER_UNKNOWN unless samples are separated by it. */
struct op_class {
	uint32_t setup; // index in report->setups
	int32_t cpu, tgid, tid;
};

enum op_axis {
	AXIS_EVENT,
	AXIS_TGID,
	AXIS_TID,
	AXIS_CPU,
	NR_AXES
};

/** "Counts" are a GArray of these in order of class, without the empty ones. NULL has none. */
struct op_count {
	uint32_t class; // index in report->classes
	int64_t samples;
};

struct op_symbol {
	const char *name, *linkage_name; // the image's path, for code that has no symbol
	const char *image;
	const char *file;	// "" if unknown
	const char *definition; // the file, whatever op_options.entry_lines says
	uint32_t line;
	uint32_t object;
	uint32_t routine;      // index in analysis->routines
	uint64_t address;      // link-time
	uint64_t offset, size; // in the object; the size is 0 if unknown
	bool named;
};

/** The samples of one class at one address. */
struct op_detail {
	uint32_t frame, class;
	int64_t samples;
	uint64_t offset; // the frame's, at hand for sorting
};

struct op_arc {
	const struct op_row *row; // at the other end; it need not be listed
	GArray *counts;
	bool self; // stands for the row's own samples among its callees
};

/** A symbol as one owner used it. */
struct op_row {
	const struct op_symbol *symbol;
	struct op_module *module;
	GArray *counts;
	GArray *details;	   // of struct op_detail, by address and then class; or NULL
	GArray *callers, *callees; // of struct op_arc, the heaviest nearest the row; or NULL
	GArray *caller_counts, *callee_counts; // their sums
	bool selected;
};

/** An image as one owner used it. */
struct op_module {
	const char *image;
	struct op_owner *owner;
	GArray *counts;
	GPtrArray *rows; // the listed ones, in the report's order
	bool selected;
};

/** An application; with threads_own, one thread of it. */
struct op_owner {
	const char *app;
	int32_t tgid, tid; // or NUMBER_UNKNOWN
	bool is_target;	   // it is the program that was profiled
	GArray *counts;
	GPtrArray *modules; // the selected ones, heaviest first
};

struct op_call {
	struct op_row *caller, *callee;
	uint32_t site; // frame, in the caller
	uint32_t class;
	int64_t samples;
};

struct op_report {
	const struct analysis *analysis;
	struct op_options options;

	GArray *setups;	      // of struct op_setup
	GArray *classes;      // of struct op_class; none if no sample was selected
	bool varies[NR_AXES]; // among the classes
	GArray *counts;	      // of everything selected, whatever the threshold
	GPtrArray *owners;    // those with a selected module, heaviest first
	GPtrArray *rows;      // selected, and not under the threshold
	GArray *calls;	      // of struct op_call

	bool many_apps;	 // owners differ in their application
	bool dependents; // some row's image is not its application
	bool wide;	 // some symbol's address needs more than 32 bits

	// Private: all that was made, listed or not.
	GPtrArray *all_owners, *all_modules, *all_rows, *all_symbols;
	GHashTable *texts;
};

/** The analysis, and what @options points to, must outlive the report. */
struct op_report *op_report_build(const struct analysis *analysis,
				  const struct op_options *options);
void op_report_free(struct op_report *report);
typedef struct op_report OpReport;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OpReport, op_report_free)

/** Returns the owners that have a listed row: by process and thread, the profiled program first. */
GPtrArray *op_report_listed_owners(const struct op_report *report);

/** The samples of @class among @counts. */
int64_t op_counts_get(const GArray *counts, uint32_t class);

/** Adds to *@counts, which may be NULL. */
void op_counts_add(GArray **counts, uint32_t class, int64_t samples);
void op_counts_add_all(GArray **counts, const GArray *more);

/** The percentage that @counts has of @whole in @class; 0 if there is no whole. */
double op_counts_percent(const GArray *counts, const GArray *whole, uint32_t class);

/** Heaviest first. OProfile ranks by the first class alone. */
int op_counts_compare(const GArray *a, const GArray *b);

/** Adds the details of one frame, from *@next on, to *@counts. Steps past them; returns the frame.
 */
uint32_t op_details_next(const GArray *details, unsigned *next, GArray **counts);

/** Whether @counts reaches @threshold percent of @whole in some class. */
bool op_counts_reach(const GArray *counts, const GArray *whole, double threshold);

/** Orders two rows, which may be of different reports, as @options asks. */
int op_row_compare(const struct op_row *a, const struct op_row *b,
		   const struct op_options *options);

/** The innermost source line of a frame. */
static inline const struct site *op_frame_site(const struct analysis *analysis, uint32_t frame)
{
	return &analysis->sites[frame ? analysis->first_site[frame + 1] - 1
				      : analysis_leaf_site(analysis, 0)];
}

static inline uint64_t op_frame_address(const struct analysis *analysis, uint32_t frame)
{
	return frame ? analysis_frame_address(analysis, frame) : 0;
}

/** The source whose CPU a report names. */
static inline const struct source *op_first_source(const struct profile *profile)
{
	return profile_source(profile, profile_len(profile, TABLE_SOURCE) > 1);
}

/** Returns a source's clock speed as a decimal number, "0" if unknown. The caller frees it. */
char *op_source_mhz(const struct profile *profile, const struct source *source);

static inline const struct op_class *op_report_class(const struct op_report *report, uint32_t index)
{
	return &g_array_index(report->classes, struct op_class, index);
}

static inline const struct op_setup *op_report_setup(const struct op_report *report, uint32_t index)
{
	return &g_array_index(report->setups, struct op_setup, index);
}

/** A path as the report shows it. */
const char *op_shown_path(const struct op_options *options, const char *path);
