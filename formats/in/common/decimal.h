// Numbers as scripts print them, such as "12", "0.25" or "2.5e+06", read without a double's error.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Stands for digits * 10^exponent. The exponent is negative only if the number is not whole. */
struct decimal {
	int64_t digits;
	int exponent;
};

/** Whether all of @text is such a number, without a sign. Keeps 18 digits or more. */
bool decimal_parse(const char *text, struct decimal *number);

/** Sets *@value to @number * 10^@places, rounded. Returns false if that is 2^63 or more. */
bool decimal_scale(struct decimal number, int places, int64_t *value);
