// Counters that live from one run of `opar metrics` to the next, and the choice of those that get a
// series. They form a tree: an event of a recording, its units and containers, and their functions.
// What has no series counts in its parent, so the parts always rise by as much as the whole.
#pragma once

#include "analyze/analysis.h"

#define LIMIT_ACCOUNT_GROUPS 50 // recordings of one event, and likewise places
#define DEFAULT_ACCOUNT_FUNCTIONS 100

enum account_family {
	FAMILY_CPU,
	FAMILY_WAIT,
	FAMILY_BYTES,
	FAMILY_EVENTS,
	FAMILY_LIVE, // a level: each turn replaces it
	FAMILY_RECORDED,
	FAMILY_DROPPED,
	NR_FAMILIES
};

enum account_tier {
	TIER_RECORDING,
	TIER_PLACE,
	TIER_FUNCTION,
	NR_TIERS
};

/** Of a recording or place, self and own are what none of its functions has. */
enum account_amount {
	AMOUNT_SELF,
	AMOUNT_OWN,
	AMOUNT_TOTAL,
	NR_AMOUNTS
};

struct account {
	enum account_family family;
	enum account_tier tier;
	char *labels; // see metric_labels.h
	char *event;
	struct account *parent; // NULL for a recording
	bool is_listed;		// it has series
	double values[NR_AMOUNTS];
	double heat;	// its merit of late
	int64_t active; // the date of the last turn that met it

	// Of this turn.
	double added[NR_AMOUNTS];
	bool is_met;
	bool is_new; // to the list
};

struct accounts {
	GPtrArray *all;	   // parents first
	GHashTable *index; // a set, by family and labels
};

struct accounts *accounts_new(void);
void accounts_free(struct accounts *accounts);
typedef struct accounts Accounts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Accounts, accounts_free)

/** Returns the account that has the family and labels of @model, or else a new one like it. */
struct account *accounts_find(struct accounts *accounts, const struct account *model);

/** Call it before feeding: after a long time it leaves no heat by which to choose. */
void accounts_cool(struct accounts *accounts, int64_t elapsed);

struct account_turn {
	int64_t now;
	uint32_t nr_functions; // of each event
	bool counts;	       // else what was added only helps to choose, levels aside
};

/** Revises the list, and moves what was added into the values. */
void accounts_turn(struct accounts *accounts, const struct account_turn *turn);

// feed.c

struct account_feed {
	int64_t since;	  // the date before which nothing counts
	bool has_levels;  // whether the levels at its end are those of the present
	int64_t recorded; // more nanoseconds watched
	int64_t dropped;  // more samples lost
};

/** Adds the samples of @analysis, which is of one source. */
void accounts_feed(struct accounts *accounts, const struct analysis *analysis,
		   const struct account_feed *feed);
