// What `opar count` and ocount share.
#pragma once

#include "capture/counting/counting.h"

/** How many kinds of target were given. A list of CPUs is none. */
unsigned count_nr_targets(const struct counting_options *options);

/** Clean text such as "make", "pid 12" or "CPUs 0-3". */
char *count_describe_target(const struct counting_options *options);

/** "1,234,567.89" */
char *count_group_digits(double value, int decimals);
