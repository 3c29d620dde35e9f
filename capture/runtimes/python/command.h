// Whether a command is going to run Python, as far as its words and its scripts tell. The sampler
// has to be chosen before it starts.
#pragma once

#include <stdbool.h>

/**
 * Sees through #! lines, shell scripts and programs such as env. It does not see through a debugger
 * or any other program that it does not know.
 */
bool command_runs_python(char *const *words);
