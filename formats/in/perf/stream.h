// Feeds a perf.data's records to the converter, inflating those that are compressed.
#pragma once

#include "base/feedback.h"
#include "capture/convert/perf/decoder.h"
#include "formats/in/perf/survey.h"

// Records wait for the marks that perf sets between its rounds over the CPUs. Where these are
// missing, inflated records take no more memory than this, and the order may then be imperfect.
#define LIMIT_PERF_INFLATED_QUEUE GIB

struct perf_stream {
	struct perf_decoder *decoder;
	struct feedback *feedback;
	bool ignores_rounds; // other files have records of the same time

	struct perf_survey
		*survey; // in place of a decoder: it is shown each of the kernel's records

	// Results.
	uint64_t unknown; // records of perf's own
	bool has_hardware_trace;
	bool is_damaged; // some file is, and a note has said where

	// Private.
	bool is_broken; // the present file
	uint64_t round_time;
	uint64_t size_in, size_out; // of the compressed records of all files
	uint64_t held; // inflated in this round; a single waiting record keeps all of its buffer
};

/** Feeds @data, a part of @file. Damage ends the stream early; only a limit is an error. */
bool perf_stream_feed(struct perf_stream *stream, GBytes *file, struct cursor data, GError **error);
