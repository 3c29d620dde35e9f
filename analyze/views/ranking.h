// The flat report: self and total cost for each value of some keys, sorted.
#pragma once

#include "analyze/analysis.h"

enum key {
	KEY_FUNCTION,
	KEY_LINE,
	KEY_FILE,
	KEY_OBJECT,
	KEY_ADDRESS,
	KEY_THREAD,
	KEY_PROCESS,
	KEY_CPU,
	KEY_HOST,
	KEY_UNIT, // these three as in enum tenant
	KEY_CONTAINER,
	KEY_POD,
	NR_KEYS
};

/** As users spell them. */
extern const char *const key_names[NR_KEYS];

enum ranking_order {
	ORDER_SELF, // by the weight of the first event, then of the next; ties by name
	ORDER_TOTAL,
	ORDER_NAME,
};

struct ranking_options {
	enum key keys[NR_KEYS];
	unsigned nr_keys;
	enum ranking_order order;
	bool reverse;
	double threshold; // keep rows that reach this percentage of some event, by the order's cost
	uint32_t limit;	  // keep at most so many, unless 0
};

static inline bool ranking_has_key(const struct ranking_options *options, enum key key)
{
	for (unsigned i = 0; i < options->nr_keys; i++)
		if (options->keys[i] == key)
			return true;
	return false;
}

/** The enum tally_split that the keys need. */
unsigned ranking_split(const struct ranking_options *options);

struct ranking_row {
	// One of the places and contexts that the row stands for, from which its keys can be read.
	uint32_t site, thread, source;
	int32_t cpu;
	// One for each event. Total counts a sample once, however often the row is in its stack.
	struct cost *self, *total;
};

struct ranking {
	struct ranking_options options;
	struct ranking_row *rows;
	uint32_t nr_rows;
	uint32_t nr_hidden; // by the threshold and the limit
	struct cost *costs; // private
};

struct ranking *ranking_build(const struct analysis *analysis,
			      const struct ranking_options *options);

/** Every row of one key, by self cost. */
struct ranking *ranking_by(const struct analysis *analysis, enum key key);

void ranking_free(struct ranking *ranking);
typedef struct ranking Ranking;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranking, ranking_free)

/** Returns a row's value for @key as clean text, which the caller frees. */
char *ranking_label(const struct analysis *analysis, const struct ranking_row *row, enum key key);
