// Text as one field of a CSV file (RFC 4180).
#pragma once

#include <stdio.h>

/**
 * Writes the clean @text, in quotes if it needs them. What a spreadsheet would run as a formula
 * gets an apostrophe in front.
 */
void csv_write_text(FILE *out, const char *text);
