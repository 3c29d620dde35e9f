// A thread that is off its CPU at this moment, as far as that can be seen from outside.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define OPEN_WAIT_REGISTERS 33

struct open_wait {
	int32_t pid, tid;
	uint64_t since; // or 0 if that is not known
	uint64_t known; // a bit for each register, by its DWARF number
	uint64_t registers[OPEN_WAIT_REGISTERS];
	bool is_32_bit, is_runnable;
	int32_t cpu; // which it left, or -1
};

/** How long a cgroup's quota has kept its tasks from running, on all CPUs together. */
struct quota_reading {
	uint64_t throttled; // nanoseconds, of a process's cgroup and those above it
	const char *cgroup; // the one whose share of that has grown most; until the next reading
};
