// With churn.c, a program that is built in every layout. It needs no headers of the target.
#include "mix.h"

long clock(void);
int puts(const char *text);

volatile unsigned sink;

__attribute__((noinline)) void complain(unsigned value)
{
	puts(mix(value, sink) ? "odd" : "odder");
}

int main(void)
{
	while (clock() < 150000)
		sink = churn(mix(sink, sink % 4) % 8 + 1000000);
	return 0;
}
