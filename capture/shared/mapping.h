#pragma once

#include <glib.h>
#include <stdbool.h>

#include "archive/model/rows.h"

#define MAPPING_BUILD_ID_SIZE 20

/** A stretch of executable memory, as the kernel announced it. */
struct mapping {
	enum object_kind kind; // FILE, VDSO, ANONYMOUS, KERNEL or MODULE: see mapping_kind()
	int32_t pid, tid;
	uint64_t start, size, offset;
	uint64_t time; // on the records' clock
	const char *path;

	// A record has a build ID, or a device and an inode, or neither.
	uint8_t build_id[MAPPING_BUILD_ID_SIZE];
	uint8_t build_id_size;
	uint32_t major, minor;
	uint64_t inode, inode_generation;

	uint64_t stubs; // where a module's nameless PLT begins, or 0
};

/** The kind of a user's mapping that the kernel calls @path. "" is anonymous. */
enum object_kind mapping_kind(const char *path);

/** Whether it is anonymous, or of a file without a name, as huge pages and a memfd are. */
bool mapping_may_hold_copy(const struct mapping *mapping);

/** Whether @path is a jitdump, which a runtime maps only to tell profilers about it. */
bool mapping_is_jitdump(const char *path);

/** perf's name for the kernel. In a mapping, the symbol that is at its offset follows. */
#define KERNEL_MAPPING_PREFIX "[kernel.kallsyms]"
