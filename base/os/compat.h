// What the headers of some systems lack or spell otherwise. The numbers are the kernel's ABI, so a
// program built on an old system uses what a new kernel offers. With musl, every file gets this.
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

// Linux 6.0. Where the header has it, it is an enumerator, which #ifndef cannot see.
#define PERF_FORMAT_LOST (1U << 4)

// On i386 and arm, the call with the plain name takes 16-bit IDs.
#ifdef SYS_setgroups32
#define SYS_SET_GROUPS SYS_setgroups32
#else
#define SYS_SET_GROUPS SYS_setgroups
#endif

#ifndef TEMP_FAILURE_RETRY // musl
#define TEMP_FAILURE_RETRY(call)                                                                   \
	({                                                                                         \
		long outcome_;                                                                     \
		while ((outcome_ = (call)) == -1 && errno == EINTR)                                \
			continue;                                                                  \
		outcome_;                                                                          \
	})
#endif

#ifndef RENAME_NOREPLACE // musl before 1.2.6
#define RENAME_NOREPLACE 1
#define renameat2(...) syscall(SYS_renameat2, __VA_ARGS__)
#endif
