// What glibc's headers declare and Emscripten's do not. Every file gets this; libc.c has the code.
#pragma once

#include <fcntl.h>
#include <linux/stat.h>
#include <sys/types.h>

#define SEEK_DATA 3
#define SEEK_HOLE 4
#define RENAME_NOREPLACE 1
int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags);
int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status);

#define SYS_perf_event_open 0
long syscall(long number, ...);

#include "base/os/compat.h"
