// What the running kernel has and allows. It is probed once, and all of capture asks this table.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/utsname.h>

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

struct kernel_features {
	struct utsname system;
	long paranoid;		  // kernel.perf_event_paranoid; LONG_MIN if it is not known
	long kptr_restrict;	  // kernel.kptr_restrict, likewise
	long ptrace_scope;	  // kernel.yama.ptrace_scope; 0 without Yama
	uint64_t max_sample_rate; // in Hz, at least 1. The kernel lowers it when interrupts take
				  // long.
	uint16_t max_stack;	  // as kernel_max_stack() gives it
	bool has_perf_events;	  // we may open the least of them
	bool has_types;		  // we may read its BTF, at KERNEL_TYPES
	bool counts_lost;	  // reading an event tells how many of its records were lost
	bool has_safe_build_ids;  // records of mappings can carry them without misleading others
	bool has_safe_ksymbols;	  // likewise for the records of code that the kernel generates
};

/** The first call opens an event, so it must come before privileges are dropped. */
const struct kernel_features *kernel_features(void);

/** Where a call chain ends unless attr.sample_max_stack is set, or 0. This opens no event. */
uint16_t kernel_max_stack(void);

/** Whether this process has @capability over the machine, and not only over a container. */
bool kernel_grants(unsigned capability);

/** Whether it has one that lifts the limits of kernel.perf_event_paranoid. */
bool kernel_grants_monitoring(void);
