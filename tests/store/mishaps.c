// Preloaded into a recorder. With KILL_AT=N, it is killed just before its Nth removal or renaming
// of a file. While a file called `leap` exists, its clock is a year ahead.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <dlfcn.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the headers' are reserved
static void count_change(void)
{
	static long count;
	if (getenv("KILL_AT") && ++count == strtol(getenv("KILL_AT"), NULL, 10))
		kill(getpid(), SIGKILL);
}

int unlinkat(int folder, const char *name, int flags)
{
	count_change();
	return (int)syscall(SYS_unlinkat, folder, name, flags);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
	count_change();
	return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, 0);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
	int status = real(clock, time);
	if (clock == CLOCK_REALTIME && access("leap", F_OK) == 0)
		time->tv_sec += 365L * 24 * 60 * 60;
	return status;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
