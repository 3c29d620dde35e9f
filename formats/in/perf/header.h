// What a perf.data says about itself: its events, its machine and its build IDs. A file keeps them
// in sections around its records, and a pipe's stream in records of their own.
#pragma once

#include "capture/convert/perf/record.h"

// The records that perf itself writes. The kernel's have lower numbers.
enum tool_record {
	TOOL_RECORD_ATTR = 64,
	TOOL_RECORD_EVENT_TYPE = 65,
	TOOL_RECORD_TRACING_DATA = 66,
	TOOL_RECORD_BUILD_ID = 67,
	TOOL_RECORD_ROUND = 68,
	TOOL_RECORD_AUXTRACE = 71,
	TOOL_RECORD_EVENT_UPDATE = 78,
	TOOL_RECORD_FEATURE = 80,
	TOOL_RECORD_COMPRESSED = 81,
	TOOL_RECORD_COMPRESSED_PADDED = 83,
	TOOL_RECORD_LAST_KNOWN = 84,
};

#define LIMIT_PERF_EVENTS 4096

struct perf_event {
	struct perf_event_attr attr; // in this machine's byte order
	char *name;		     // or NULL
	GArray *ids;		     // of uint64_t
};

struct perf_header {
	struct cursor data; // the records, in the file's byte order
	bool is_unfinished; // perf did not live to write its sizes and closing sections
	bool is_cut;
	bool has_successor; // another perf.data follows, as after `cat`
	bool has_parts;	    // more records lie in the files beside it
	GPtrArray *events;
	GHashTable *build_ids; // path to hex; "" if there are several. See KERNEL_MAPPING_PREFIX.

	// NULL or 0 where unknown.
	char *host, *release, *version, *architecture, *cpu_model, *command;
	uint32_t nr_cpus;
	uint64_t first_sample_time, last_sample_time;
	uint64_t wall_offset; // from the records' clock to nanoseconds since 1970
};

bool perf_has_magic(const char *head, size_t size);

/** @bytes, the whole file, must outlast the header. */
struct perf_header *perf_header_read(GBytes *bytes, GError **error);
void perf_header_free(struct perf_header *header);
typedef struct perf_header PerfHeader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfHeader, perf_header_free)

/** Like record_next(), and also steps over the trace data that follows some of perf's records. */
bool perf_record_next(struct cursor *in, struct record *record);
