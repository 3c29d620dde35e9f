// What all of OProfile's commands have in common: their version line and their exit statuses.
#pragma once

#include <argp.h>
#include <glib.h>

/** Prints the line that scripts and Eclipse expect of --version, and exits. */
G_NORETURN void tool_print_version(const struct argp_state *state);

/** A child for an argp: -v and --version. */
extern const struct argp tool_version_argp;

/** A child for operf and ocount, which spell help -h and usage -u. Parse with ARGP_NO_HELP. */
extern const struct argp tool_help_argp;

/** argp_parse(), with which bad usage exits with 1, as it does in OProfile. */
void tool_parse(const struct argp *argp, int argc, char **argv, unsigned flags, void *input);

/** Prints @error and returns 1, whatever its kind. */
int tool_fail(const GError *error);

/** Says how a profiled command ended, unless it succeeded or @wait_status is -1. */
void tool_report_command(const char *name, int wait_status);
