// The flat report: self and total cost for each value of some keys, sorted.
#pragma once

#include "analyze/sums/analysis.h"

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
	NR_KEYS
};

/** As users spell them. */
extern const char *const key_names[NR_KEYS];

enum breakdown_order {
	ORDER_SELF, // by the weight of the first event, then of the next; ties by name
	ORDER_TOTAL,
	ORDER_NAME,
};

struct breakdown_options {
	enum key keys[NR_KEYS];
	unsigned nr_keys;
	enum breakdown_order order;
	bool reverse;
	double threshold; // keep rows that reach this percentage of some event, by the order's cost
	uint32_t limit;	  // keep at most so many, unless 0
};

static inline bool breakdown_has_key(const struct breakdown_options *options, enum key key)
{
	for (unsigned i = 0; i < options->nr_keys; i++)
		if (options->keys[i] == key)
			return true;
	return false;
}

struct breakdown_row {
	// One of the places and contexts that the row stands for, from which its keys can be read.
	uint32_t site, thread, source;
	int32_t cpu;
	// One for each event. Total counts a sample once, however often the row is in its stack.
	struct cost *self, *total;
};

struct breakdown {
	struct breakdown_options options;
	struct breakdown_row *rows;
	uint32_t nr_rows;
	uint32_t nr_hidden; // by the threshold and the limit
	struct cost *costs; // private
};

struct breakdown *breakdown_build(const struct analysis *analysis,
				  const struct breakdown_options *options);

/** Every row of one key, by self cost. */
struct breakdown *breakdown_by(const struct analysis *analysis, enum key key);

void breakdown_free(struct breakdown *breakdown);
typedef struct breakdown Breakdown;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Breakdown, breakdown_free)

/** Returns a row's value for @key as clean text, which the caller frees. */
char *breakdown_label(const struct analysis *analysis, const struct breakdown_row *row,
		      enum key key);
