// What `opar record` and `opar top` share: the options for the target and its sampling.
#pragma once

#include "capture/record/recorder.h"
#include "cli/common/arguments.h"

/** Starts zeroed. target_arguments_clear() frees the common part. */
struct sampling_arguments {
	struct record_options options;
	struct target_arguments common;
};

/** A child parser, whose input is a struct sampling_arguments. */
extern const struct argp sampling_parser;

/** As record(), with the events that were named. */
bool sampling_record(struct sampling_arguments *arguments, struct feedback *feedback,
		     struct record_result *result, GError **error);
