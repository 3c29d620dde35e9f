// The hot loop, in a header so that its cost belongs to two files at once.
#pragma once

static inline __attribute__((always_inline)) void mix(volatile unsigned *state, int rounds)
{
	for (int i = 0; i < rounds; i++)
		*state = *state * 33 + i; // the hot line
}
