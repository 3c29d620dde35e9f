// What all of OProfile's commands have in common: their version line and their exit statuses.
#pragma once

#include "cli/common/arguments.h"

/** Adds -v and --version. Bad usage exits with 1, as it does in OProfile. */
void tool_parse(struct command_line line, int argc, char **argv);

/** The same for operf and ocount, whose options end at a command, and include -h and -u. */
void tool_parse_before_command(const struct argp *argp, int argc, char **argv, void *request);

/** Prints @error and returns 1, whatever its kind. */
int tool_fail(const GError *error);

/** Says how to stop the @activity, where no command will end it. */
void tool_say_how_to_stop(const char *activity);

/** Says how a profiled command ended, unless it succeeded or @wait_status is -1. */
void tool_report_command(const char *name, int wait_status);
