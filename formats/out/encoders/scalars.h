// Strings and numbers for the writers that have millions of them, where jansson and printf would
// take most of the time.
#pragma once

#include <stdint.h>
#include <stdio.h>

/** Writes the clean @text in double quotes, as JSON and OpenMetrics both want it. */
void write_quoted(FILE *out, const char *text);

#define INTEGER_SIZE sizeof("-9223372036854775808")

/** Spells @number at the end of @text, and returns where it starts. */
static inline const char *spell_integer(char text[INTEGER_SIZE], int64_t number)
{
	char *at = &text[INTEGER_SIZE - 1];
	*at = '\0';
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
	do
		*--at = (char)('0' + rest % 10);
	while (rest /= 10);
	if (number < 0)
		*--at = '-';
	return at;
}

void write_integer(FILE *out, int64_t number);
