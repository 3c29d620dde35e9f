// Applies a profile specification to a profile itself, for oparchive.
#pragma once

#include "analyze/oprofile/match.h"

struct op_narrowing {
	struct op_filter filter;   // its lists of symbols have no effect
	struct analysis *analysis; // private; NULL if everything is wanted
};

/** Readies @narrowing, whose filter is set, for the samples of @profile. */
bool op_narrowing_prepare(struct op_narrowing *narrowing, const struct profile *profile,
			  GError **error);
void op_narrowing_clear(struct op_narrowing *narrowing);
typedef struct op_narrowing OpNarrowing;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OpNarrowing, op_narrowing_clear)

/**
 * Whether a sample with the series, thread and CPU of @context is wanted if it lies in @object. One
 * that has values of several events is wanted whole if any of them is.
 */
bool op_narrowing_takes(const struct op_narrowing *narrowing, const struct sample *context,
			uint32_t object);

/** Returns a copy with only the wanted samples and arcs, and only the files that they need. */
struct profile *op_narrow(const struct profile *profile, const struct op_narrowing *narrowing);
