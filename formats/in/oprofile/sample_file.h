// One OProfile sample file: a header and a hash table, in the recording machine's own layout.
// The layout is told from the file itself, so the session's `abi` file is not needed.
#pragma once

#include "base/cursor.h"
#include "base/limits.h"

#define LIMIT_SAMPLE_FILE_SIZE (2 * GIB)
#define CPU_TYPE_UNKNOWN UINT32_MAX

struct sample_file {
	unsigned version, header_size;
	uint32_t cpu_type; // in version 0x13's numbering
	uint32_t event_code, mask, count;
	bool is_kernel, callee_is_kernel;
	double mhz; // or 0
	uint64_t mtime;
	uint64_t anon_start, callee_anon_start;

	struct cursor nodes; // the used ones, for sample_file_next()
};

/** @bytes must outlive @file. */
bool sample_file_parse(struct sample_file *file, GBytes *bytes, GError **error);

/** How many entries are still to come. */
size_t sample_file_nr_entries(const struct sample_file *file);

/** Steps to the next entry. They come in no order, and equal keys add up. */
static inline bool sample_file_next(struct sample_file *file, uint64_t *key, uint32_t *count)
{
	*key = cursor_u64(&file->nodes);
	*count = cursor_u32(&file->nodes);
	cursor_u32(&file->nodes); // the hash chain
	return !cursor_failed(&file->nodes);
}

/** Returns the file as version 0x13 in this machine's layout. It consumes @file's entries. */
GBytes *sample_file_to_native(struct sample_file *file);

/** Returns OProfile's FAMILY/MODEL for a CPU, and in @title its name for people. Free both. */
char *cpu_type_name(uint32_t cpu_type, char **title);
