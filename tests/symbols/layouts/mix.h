// Code that is inlined into both units of the program, two levels deep.
#pragma once

extern volatile unsigned sink;

static inline __attribute__((always_inline)) unsigned scramble(unsigned value)
{
	sink = value;
	return value * 2654435761U + (value >> 7);
}

static inline __attribute__((always_inline)) unsigned mix(unsigned value, unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++)
		value = scramble(value + i);
	return value;
}

unsigned churn(unsigned rounds);
void complain(unsigned value) __attribute__((cold));
