// Counters that live from one run of `opar metrics` to the next, and the choice of those that get a
// series. They form a tree: an event of a recording, its units and containers, and their functions.
// What has no series counts in its parent, so the parts always rise by as much as the whole.
#pragma once

#include "analyze/analysis.h"

#define LIMIT_METER_GROUPS 50 // recordings of one event, and likewise places
#define DEFAULT_METER_FUNCTIONS 100

enum meter_family {
	FAMILY_CPU,
	FAMILY_WAIT,
	FAMILY_BYTES,
	FAMILY_EVENTS,
	FAMILY_LIVE, // a level: each turn replaces it
	FAMILY_RECORDED,
	FAMILY_DROPPED,
	NR_FAMILIES
};

enum meter_tier {
	TIER_RECORDING,
	TIER_PLACE,
	TIER_FUNCTION,
	NR_TIERS
};

/** Of a recording or place, self and own are what none of its functions has. */
enum meter_amount {
	AMOUNT_SELF,
	AMOUNT_OWN,
	AMOUNT_TOTAL,
	NR_AMOUNTS
};

struct meter {
	enum meter_family family;
	enum meter_tier tier;
	char *labels; // see metric_labels.h
	char *event;
	struct meter *parent; // NULL for a recording
	bool is_listed;	      // it has series
	double values[NR_AMOUNTS];
	double heat;	// its merit of late
	int64_t active; // the date of the last turn that met it

	// Of this turn.
	double added[NR_AMOUNTS];
	bool is_met;
	bool is_new; // to the list
};

struct meters {
	GPtrArray *all;	   // parents first
	GHashTable *index; // a set, by family and labels
};

struct meters *meters_new(void);
void meters_free(struct meters *meters);
typedef struct meters Meters;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meters, meters_free)

/** Returns the meter that has the family and labels of @model, or else a new one like it. */
struct meter *meters_find(struct meters *meters, const struct meter *model);

struct meter_turn {
	int64_t now, elapsed;  // since the last one
	uint32_t nr_functions; // of each event
	bool counts;	       // else what was added only helps to choose, levels aside
};

/** Revises the list, and moves what was added into the values. */
void meters_turn(struct meters *meters, const struct meter_turn *turn);

// feed.c

struct meter_feed {
	int64_t since;	  // the date before which nothing counts
	bool has_levels;  // whether the levels at its end are those of the present
	int64_t recorded; // more nanoseconds watched
	int64_t dropped;  // more samples lost
};

/** Adds the samples of @analysis, which is of one source. */
void meters_feed(struct meters *meters, const struct analysis *analysis,
		 const struct meter_feed *feed);
