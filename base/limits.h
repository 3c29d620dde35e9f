// Bounds on what an archive or an imported file may ask of us. docs/reference/limits.md states
// them.
#pragma once

#include <stdint.h>

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

#define LIMIT_MEMBER_SIZE (64 * MIB)  // one archive member, expanded
#define LIMIT_MEMBERS 4000000	      // in one archive
#define LIMIT_TABLES_SIZE (4 * GIB)   // all the chunks of one archive, expanded
#define LIMIT_FILE_SIZE (16 * GIB)    // one stored binary, debug file or source
#define LIMIT_SOURCE_SIZE (64 * MIB)  // one source file
#define LIMIT_SPOOL_SIZE (64 * GIB)   // a compressed or piped input, expanded
#define LIMIT_EXPANSION 1000	      // expanded to compressed size, past the first 256 MiB
#define LIMIT_ZSTD_WINDOW_LOG 27      // 128 MiB, which is also what libarchive allows
#define LIMIT_ROWS (64 * 1000 * 1000) // in one table, samples aside
#define LIMIT_STACK_DEPTH 16384	      // frames in one stack
#define LIMIT_INLINE_DEPTH 1024	      // functions at one address
#define LIMIT_LABELS 1024	      // on one sample or source
#define LIMIT_NAME_LENGTH (1 * MIB)   // a name or path
#define LIMIT_SERIES_VALUES 32	      // values in one sample
#define LIMIT_EVENTS 256	      // distinct events in one analysis

/** How large @compressed bytes may become. */
static inline uint64_t expansion_limit(uint64_t compressed)
{
	return 256 * MIB + compressed * LIMIT_EXPANSION;
}
