// Spends 60 ms of CPU time in an inlined function, which only DWARF can name.
#include "inlined_loop.h"

#include <time.h>

static volatile unsigned state;

__attribute__((noinline)) static void outer(void)
{
	for (clock_t start = clock(); clock() - start < 60000;)
		churn(&state);
}

int main(void)
{
	outer();
	return 0;
}
