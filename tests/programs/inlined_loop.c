// Spends 60 ms of CPU time in an inlined function, which only DWARF can name.
#include "inlined_loop.h"

#include <time.h>

static volatile unsigned state;

__attribute__((noinline)) static void outer(void)
{
	for (struct timespec used = { 0 }; !used.tv_sec && used.tv_nsec < 60000000;) {
		churn(&state);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

int main(void)
{
	outer();
	return 0;
}
