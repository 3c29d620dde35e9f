// What this machine can add to a perf.data that may have been recorded on it. perf lists build IDs
// only for the files with samples of their own, and none at all in a pipe or when it is killed.
#pragma once

#include "formats/in/perf/header.h"

/** Times are nanoseconds since 1970. */
struct this_machine {
	bool may_be_origin; // nothing in the file speaks of another machine
	int64_t boot_time;
	int64_t recording_start, recording_end; // the start is INT64_MAX if unknown
	int64_t latest_clock_start;		// when the records' clock was 0, at the latest
	uint32_t recording_owner;
	uint16_t max_stack; // the kernel's limit on call chains, or 0 if it may have been another
};

/** @fd is the perf.data, and @last_time that of one of its last records, or 0. */
struct this_machine this_machine_compare(const struct perf_header *header, int fd,
					 uint64_t last_time);

/**
 * Whether the file at @mapping's path got there, or was changed, after it was mapped and before
 * perf ended and read its @build_id. That ID is then not the mapping's.
 */
bool this_machine_saw_change(const struct this_machine *machine, const struct mapping *mapping,
			     const char *build_id);

/**
 * Returns NULL if @fd is the very inode that was mapped, and has not changed since @mapping's time.
 * Otherwise, what speaks against it.
 */
const char *this_machine_doubt(const struct this_machine *machine, const struct mapping *mapping,
			       int fd);

/** Opens a perf map or jitdump, if it can stem from the recording. Otherwise returns -1. */
int this_machine_open_jit_file(const struct this_machine *machine, const char *path);

/** The kernel's symbols from perf's build-ID cache or from the running kernel, or NULL. */
GBytes *this_machine_kallsyms(const char *build_id);
