// Preloaded into a perf that knows no deferred call chains, makes it ask the kernel for them.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>

#define DEFER_CALLCHAIN_AND_OUTPUT (3ULL << 38)

long syscall(long number, long a, long b, long c, long d, long e, long f)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr *attr = (void *)a;
	if (number == SYS_perf_event_open && attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		((uint64_t *)attr)[5] |= DEFER_CALLCHAIN_AND_OUTPUT;
	return real(number, a, b, c, d, e, f);
}
