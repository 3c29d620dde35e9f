// Reads every byte of an archive, to find the damage that a report would meet only in passing.
#pragma once

#include "archive/container/input.h"
#include "base/feedback.h"

struct verification {
	unsigned nr_faults; // the first few have a note each
	uint64_t nr_samples;
	uint32_t nr_files;
	bool has_unread; // it holds bytes that are damaged, or unknown to this release
	unsigned nr_pieces, nr_unfinished; // of a store
};

/** Fails only if @input cannot be read at all. */
bool container_verify(const struct input *input, struct verification *result,
		      struct feedback *feedback, GError **error);
