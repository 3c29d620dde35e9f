#include "mix.h"

// --gc-sections leaves the DWARF of this at address 0, from where it may overlap real code.
unsigned discarded(unsigned value);
unsigned discarded(unsigned value)
{
	value = mix(value, sink);
#ifdef LONG_DISCARDED
	__asm__(".skip 16384");
#endif
	return mix(value, sink);
}

// gcc clones this for the constant argument, and splits off its cold part.
static __attribute__((noinline)) unsigned grind(unsigned rounds, unsigned seed)
{
	unsigned value = mix(seed, rounds);
	if (value == sink) {
		complain(mix(value, sink));
		complain(sink);
	}
	return value;
}

__attribute__((noinline)) unsigned churn(unsigned rounds)
{
	return grind(rounds, 7) + mix(rounds, sink % 4);
}
