// A profile made ready for reports: its frames named, its series turned into events, and a
// selection applied. Every `const char *` here is clean text (base/text.h) that lasts as long as
// the analysis; a writer adds only its own format's quoting.
#pragma once

#include "analyze/selection/selection.h"
#include "archive/model/object_facts.h"
#include "archive/model/profile.h"
#include "archive/symbols/symbolize.h"

#define LONGEST_TIME (INT64_MAX / 16)	// whatever an archive claims, sums of times cannot overflow
#define UNVERIFIED_MARK " [unverified]" // after the names that an unverified object gives

/** Of one event: how many samples, and their sum in the event's unit. */
struct cost {
	int64_t samples, weight;
};

/** Wraps rather than overflows, because a stranger's archive can hold any numbers. */
static inline void cost_add(struct cost *sum, struct cost more)
{
	sum->samples = (uint64_t)sum->samples + more.samples;
	sum->weight = (uint64_t)sum->weight + more.weight;
}

/** How much of the selected samples has each fault. */
struct flaws {
	int64_t truncated;     // the stack is marked as cut short
	int64_t unwind_failed; // the stack is marked as not followed to its end
	int64_t unnamed;       // the sampled address has no function name
};

/** The values of all series that have one name and unit. */
struct event {
	const char *name, *unit;
	uint32_t series;	 // the first of them, for the period and flags
	enum series_shape shape; // SHAPE_STACKS only if it is so for all
	bool timed;		 // there are selected samples, and each has a time
	struct cost total;	 // of the selected samples
	struct flaws flaws;	 // by weight
};

/** A function as reports know it: all the copies and clones of one name, file and object path. */
struct routine {
	const char *name;	  // for code without one, such as "[unnamed in libz.so.1]"
	const char *linkage_name; // "" if unknown
	const char *object_path;  // "" if none
	const char *file;	  // of the definition; "" if unknown
	const char *label;	  // the name, with its file if its object has another of that name
	const char *whole;     // of one stripped function, the name of all such code in its object
	const char *build;     // and what stands for the object's build; else both are NULL
	const char *full_name; // the name is this, unless the options shorten it
	uint32_t line;
	uint32_t first_alike; // the first routine that has this name and label
	uint32_t object;      // the first one with that path
	bool named;	      // false for unnamed code and for markers such as "[truncated]"
};

/** One step of a stack as users see it. A frame has one, and another for each inlined call. */
struct site {
	uint32_t routine; // index in analysis->routines
	uint32_t frame;
	uint32_t file; // string id: see analysis_text()
	uint32_t line;
	bool inlined; // into the site before it
};

/** The flaws of all events together, in samples. Shares are by weight, and by event. */
struct quality {
	bool complete; // no input was cut or damaged
	int64_t samples;
	int64_t truncated, unwind_failed, unnamed; // see struct flaws
	int64_t lost;	    // by the kernel or the recorder, in the selected time
	int64_t throttled;  // times that the kernel paused an event
	int64_t unselected; // left out by the selection
};

struct analysis_options {
	struct selection selection;
	struct symbolize_options symbolize;
	bool no_inlines;       // one site a frame: the outermost function, at the line of its call
	bool show_interpreter; // see dispatch_hide()
	bool short_names;
	bool heap_blocks; // the heap's numbers of blocks are events even if no filter names them
	bool with_wall;	  // add the event of wall.h where that can be done, though it is not named
	bool own;	  // see own_charge_samples()
	char **own_globs; // what is own code, NULL-terminated; NULL for the usual rules
};

struct analysis {
	const struct profile *profile; // the input, with the names and stacks that were worked out
	const struct analysis_options *options;
	struct feedback *feedback;

	struct event *events; // the selected ones, in the profile's order; there is at least one
	uint32_t nr_events;
	struct routine *routines;
	uint32_t nr_routines;
	struct site *sites;
	uint32_t nr_sites;
	uint32_t *first_site;	  // by frame id, and one more: a frame's sites, outermost first
	struct frame_name *names; // by frame id. Frames added to the profile later are in neither.
	GArray *objects;	  // see object_facts_at()
	bool *is_unverified;	  // by object: nothing ties its binary to the samples
	bool *selected_sources;	  // by id: no filter on hosts, labels or events rules it out
	struct quality quality;
	struct cost *stack_costs; // see analysis_stack_costs()
	uint32_t *shown_stacks;	  // see analysis_shown_stack(); or NULL

	// Dates are nanoseconds since 1970, and 0 if unknown.
	int64_t origin; // the date of the earliest source, from which hits and --time count
	int64_t start_offset,
		start_time;		// where the selected time begins: since then, and its date
	int64_t duration;		// of the selected time, up to the end of the last source
	int64_t end_offset;		// where it ends
	int64_t first_hit, end_of_hits; // of those with a time, each lasting at least 1; else 0

	struct analysis_private *internal;
};

/**
 * The arguments must outlive the analysis. Fails with ERROR_NOT_FOUND, listing what there is, if an
 * event filter matches no event. If other filters leave no sample, there is a note and no error.
 */
struct analysis *analysis_new(const struct profile *profile, const struct analysis_options *options,
			      struct feedback *feedback, GError **error);

/**
 * Of the @sources that are marked by id, as if they had been the only input. They must outlive the
 * result, as must @whole. It makes no notes. Returns NULL if they have none of the selected events.
 */
struct analysis *analysis_new_part(const struct analysis *whole, const bool *sources);

void analysis_free(struct analysis *analysis);
typedef struct analysis Analysis;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

/** Whether the selected samples have no cost at all. */
bool analysis_is_empty(const struct analysis *analysis);

/** The costs, one for each event, of the selected samples that have just this stack. */
static inline const struct cost *analysis_stack_costs(const struct analysis *analysis,
						      uint32_t stack)
{
	return analysis->stack_costs + (size_t)stack * analysis->nr_events;
}

/** The index of the event that has the name and unit of @wanted, or -1. */
int analysis_find_event(const struct analysis *analysis, const struct event *wanted);

/** A string of the profile as clean text. */
const char *analysis_text(const struct analysis *analysis, uint32_t string);

/** A sample's @stack without the frames that dispatch_hide() takes out. Hits have it already. */
static inline uint32_t analysis_shown_stack(const struct analysis *analysis, uint32_t stack)
{
	return analysis->shown_stacks ? analysis->shown_stacks[stack] : stack;
}

/** The site in which a sample with @stack fell. The empty stack has the site "[unknown]". */
uint32_t analysis_leaf_site(const struct analysis *analysis, uint32_t stack);

/** Sets @sites (of uint32_t) to those of @stack, outermost first. There is always at least one. */
void analysis_stack_sites(const struct analysis *analysis, uint32_t stack, GArray *sites);

static inline const struct routine *analysis_site_routine(const struct analysis *analysis,
							  uint32_t site)
{
	return &analysis->routines[analysis->sites[site].routine];
}

/** A frame's link-time address, or its offset if the object's load segments are not known. */
uint64_t analysis_frame_address(const struct analysis *analysis, uint32_t frame);

/** A thread's process: the first of its rows, if it lived through several rotated archives. */
uint32_t analysis_process(const struct analysis *analysis, uint32_t thread);

/** The name of a thread, or else of its process; "" if neither is known. */
const char *analysis_command(const struct analysis *analysis, uint32_t thread);

/**
 * Returns the indexes (uint32_t) of the routines that @pattern names: in full or short, without
 * parameters, or as a glob. If there is none, fails with ERROR_NOT_FOUND and suggests near names.
 */
GArray *analysis_find_routines(const struct analysis *analysis, const char *pattern,
			       GError **error);

/** Offsets into an interval. They are equal if nothing of it is meant. */
struct overlap {
	int64_t from, to;
};

/** The part of an interval, whose @duration is not negative, that lies in @range. */
struct overlap range_overlap(const struct selected_range *range, int64_t start, int64_t duration);

/** The part of @amount, spread evenly over @duration, that lies between two offsets into it. */
int64_t amount_between(int64_t amount, int64_t duration, int64_t from, int64_t to);

/** The part of @amount, spread evenly over a stretch of @source's time, that --time selects. */
int64_t analysis_selected_part(const struct analysis *analysis, uint32_t source, int64_t start,
			       int64_t duration, int64_t amount);

/**
 * One selected sample's part in one event. A sample that lasts, such as a wait, gives a hit for
 * each range of --time that it reaches into, clipped to it. Its count is in the one where it
 * begins.
 */
struct hit {
	uint32_t event; // index in analysis->events
	struct cost cost;
	uint32_t series, stack, thread, labels, source; // ids in the profile
	int32_t cpu;					// or NUMBER_UNKNOWN
	bool is_first;					// of its sample's hits
	bool has_time;
	int64_t time; // since analysis->origin
	int64_t duration;
};

/** Streams the hits in the profile's order, which within one thread and series is time order. */
struct hit_reader {
	struct hit hit;	       // the current one
	int64_t nr_unselected; // samples passed over so far
	bool wants_unread;     // the part of a waker's time that lies before all inputs, too

	// Private.
	const struct analysis *analysis;
	bool sums_series; // this is the first pass
	bool wants_changes;
	uint32_t next_value;
	uint32_t next_range; // of time, that the current sample may reach into
	int64_t from, to;    // the current part of it, if it is clipped; else both 0
	struct sample_reader samples;
};

/** Of a SERIES_LEVEL series it gives the largest selected snapshot alone, as totals count it. */
void hit_reader_init(struct hit_reader *reader, const struct analysis *analysis);

/** Likewise, but of a ledger it gives the changes that lead to its level: see balances.h. */
void hit_reader_init_changes(struct hit_reader *reader, const struct analysis *analysis);

bool hit_reader_next(struct hit_reader *reader);

/** Whether @sample passes the filters, but for those on events and on time. */
bool analysis_selects_place(const struct analysis *analysis, const struct sample *sample);

/** The index of the event to which a row of the arc table adds, or -1 if it is not selected. */
int analysis_arc_event(const struct analysis *analysis, const struct arc *arc);

/** The site that an arc leaves: the innermost of its caller's frame. */
static inline uint32_t analysis_arc_caller(const struct analysis *analysis, const struct arc *arc)
{
	return analysis->first_site[arc->caller + 1] - 1;
}

/** The site that an arc enters: the outermost of its callee's frame. */
static inline uint32_t analysis_arc_callee(const struct analysis *analysis, const struct arc *arc)
{
	return analysis->first_site[arc->callee];
}

/** Nothing, if the arc has no cost. */
struct cost analysis_arc_cost(const struct analysis *analysis, const struct arc *arc);

/** A zero for each event. */
extern const struct cost no_costs[LIMIT_EVENTS];

/** Adds one cost for each event. */
static inline void costs_add(const struct analysis *analysis, struct cost *sums,
			     const struct cost *more)
{
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		cost_add(&sums[event], more[event]);
}

static inline bool costs_are_zero(const struct analysis *analysis, const struct cost *costs)
{
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		if (costs[event].samples || costs[event].weight)
			return false;
	return true;
}

/** Orders the heavier first: by the first event's weight, then by the next's. */
static inline int costs_compare(const struct analysis *analysis, const struct cost *a,
				const struct cost *b)
{
	for (uint32_t event = 0; event < analysis->nr_events; event++)
		if (a[event].weight != b[event].weight)
			return a[event].weight > b[event].weight ? -1 : 1;
	return 0;
}

/** Whether, for some event, @costs are at least @percent of all. */
bool costs_reach(const struct analysis *analysis, const struct cost *costs, double percent);
