// Strings and numbers for the writers that have millions of them, where jansson and printf would
// take most of the time.
#pragma once

#include <stdint.h>
#include <stdio.h>

/** Writes the clean @text in double quotes, as JSON and OpenMetrics both want it. */
void write_quoted(FILE *out, const char *text);

void write_integer(FILE *out, int64_t number);
