// Everything that goes to standard error: warnings, errors and, on a terminal, progress.
#pragma once

#include "base/feedback.h"

enum {
	EXIT_USAGE = 2, // beside EXIT_SUCCESS and EXIT_FAILURE
};

/** Prints one line, cleaned and with the program's name before it. */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/** Prints @error and returns the exit status for it. */
int cli_fail(const GError *error);

/** The program's one feedback, which prints notes as warnings and draws progress. */
struct feedback *cli_feedback(void);
