// Applies a profile specification to a profile itself, for oparchive.
#pragma once

#include "analyze/oprofile/spec.h"
#include "archive/profile.h"

struct op_narrowing {
	const struct op_spec *spec;
	bool exclude_dependent;
};

/** Whether a sample with the series, thread and CPU of @context is wanted if it lies in @object. */
bool op_narrowing_takes(const struct op_narrowing *narrowing, const struct profile *profile,
			const struct sample *context, uint32_t object);

/** Returns a copy with only the wanted samples and arcs, and only the files that they need. */
struct profile *op_narrow(struct profile *profile, const struct op_narrowing *narrowing);
