// The part of `opar record` that operf shares.
#pragma once

#include "capture/record/recorder.h"

/** Records, prints the summary or the error, and returns the exit status. */
int cli_record(const struct record_options *options);
