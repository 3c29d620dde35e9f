// In a header, so that the samples fall in two source files.
#pragma once

static inline __attribute__((always_inline)) void churn(volatile unsigned *state)
{
	for (int i = 0; i < 100000; i++)
		*state = *state * 33 + i;
}
