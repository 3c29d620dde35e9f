// How far each event of an analysis can be trusted: its losses, and its audit against what the
// kernel counted. docs/reference/quality.md gives the rules.
#pragma once

#include "analyze/analysis.h"

#define FEW_SAMPLES 1000 // with fewer, a single one is more than 0.1%
#define SMALL_MARGIN 3	 // points, about that of so many

/** From best to worst. */
enum audit_verdict {
	AUDIT_AGREES,
	AUDIT_PARTIAL, // it agrees for the inputs that have a count
	AUDIT_NONE,
	AUDIT_DISAGREES,
};

enum audit_cause {
	CAUSE_LOST = 1 << 0,
	CAUSE_THROTTLED = 1 << 1,
	CAUSE_SHORT_PERIOD = 1 << 2,
	CAUSE_BRIEF_TASKS = 1 << 3,
	CAUSE_SET_UID = 1 << 4,
	CAUSE_SHARED_COUNTER = 1 << 5,
	CAUSE_UNFINISHED_PERIODS = 1 << 6,
	CAUSE_MISSED_TIMER = 1 << 7,
	CAUSE_DAMAGE = 1 << 8,
	CAUSE_EXCESS = 1 << 9,
	CAUSE_LEFT_CGROUP = 1 << 10,
	CAUSE_SWITCHES = 1 << 11,
};

/** One amount as two sources have it. */
struct comparison {
	bool is_made;
	int64_t counted, sampled;
	int64_t unaccounted; // 0 if they agree within noise; negative if more was sampled
};

/** Of whole recordings: only a selection of events, hosts or recordings' labels narrows it. */
struct event_audit {
	enum audit_verdict verdict;
	// In the sampled modes. For an event that is no clock, sampled is the time that it ran.
	struct comparison cpu_time;
	struct comparison count; // of an event that is no clock
	int64_t other_mode;	 // CPU time in the mode that was not sampled, if above noise
	bool other_mode_is_user;
	bool falls_short; // by a tenth or more, though that is within noise
	unsigned causes;  // enum audit_cause
};

struct event_quality {
	double margin; // in points, of the least certain share at 95%; 0 unless sampled at random

	// In the selected time, since no other filter can apply to what is not there.
	int64_t weight;
	int64_t lost;	     // records: those of no known event are shared out by samples
	int64_t lost_weight; // an estimate
	int64_t throttled;

	struct event_audit audit;
};

/** All events are judged at the first call. The answer lasts as long as the analysis. */
const struct event_quality *quality_of(const struct analysis *analysis, uint32_t event);

/** The lost weight as a share of what there would have been. */
double quality_lost_percent(const struct event_quality *quality);

/** The worst verdict, leaving out events that have no count if another has one. */
enum audit_verdict quality_verdict(const struct analysis *analysis);

// Words for it, as clean text that the caller frees.

/** "agrees", "partial", "none" or "disagrees". Not to be freed. */
const char *audit_verdict_name(enum audit_verdict verdict);

/** "lost", "brief_tasks" and so on. Not to be freed. */
const char *audit_cause_name(enum audit_cause cause);

/** "complete", "not audited" and so on. Not to be freed. */
const char *quality_headline(const struct analysis *analysis, uint32_t event);

/** The figures of an event's audit, with the likely cause of a difference. NULL if it has none. */
char *quality_describe_audit(const struct analysis *analysis, uint32_t index);

/** The caveat for an event that has too few samples, or NULL. */
char *quality_describe_margin(const struct analysis *analysis, uint32_t index);

/** A sentence for each loss, throttling and failed audit: what no output may pass over. */
GPtrArray *quality_list_losses(const struct analysis *analysis);
