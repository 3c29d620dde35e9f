// Records a target into an archive. This is all that `opar record` and operf do besides parsing
// options and printing.
#pragma once

#include "archive/model/rows.h"
#include "base/feedback.h"
#include "base/limits.h"
#include "capture/target/target.h"

#define DEFAULT_STACK_SIZE (32 * KIB)
#define DEFAULT_HEAP_PERIOD (512 * KIB)
#define LIMIT_HEAP_PERIOD GIB
#define LIMIT_STACK_SIZE 65528 // the most that the kernel copies

enum call_graph_method {
	CALL_GRAPH_DWARF,
	CALL_GRAPH_FRAME_POINTERS,
	CALL_GRAPH_NONE,
};

/** Whether the target is moved to a cgroup of its own. enclosure.h says what for. */
enum own_cgroup {
	OWN_CGROUP_AUTO, // a command, where that can be done
	OWN_CGROUP_YES,
	OWN_CGROUP_NO,
};

/** Zero means the default in every field but target and output. Lists end with NULL. */
struct record_options {
	struct target_options target;
	const char *output; // "-" is standard output
	bool is_store;	    // the output is the folder of one

	const char *sampler; // one of sampler_name()
	GPtrArray *events; // of struct kernel_event, not yet settled; NULL or empty for the default
			   // one
	uint32_t frequency;
	uint64_t period; // instead of a frequency
	enum call_graph_method call_graph;
	uint32_t stack_size;  // bytes to copy with each sample
	bool off_cpu, wakers; // the second needs the first
	uint64_t heap_period; // bytes allocated for each sample, on average; 0 for no such samples
	enum own_cgroup own_cgroup;
	uint64_t buffer_size; // of each CPU's ring
	int64_t duration;     // nanoseconds

	int64_t rotate_time; // nanoseconds
	uint64_t rotate_size;
	uint32_t keep;	   // rotated files
	uint64_t max_size; // of all that is written, or of the whole store
	int64_t max_age;   // of a store's pieces, in nanoseconds

	char **labels;	   // KEY=VALUE
	char **attributes; // KEY=VALUE, for the source's attributes
	char **debug_dirs; // as realpath() gives them
	const char *vmlinux;
	bool ids_only;	// store the objects' identities, and not their files
	bool arguments; // store command lines
	bool sources;	// store the source files of sampled code

	/** Unless NULL, is called once, on another thread, when the output may displace another. */
	bool (*on_samples)(void *user, GError **error);
	void *user;
};

enum record_end {
	RECORD_END_TARGET, // the target exited
	RECORD_END_ESCAPE, // all that is left of it is out of sight
	RECORD_END_DURATION,
	RECORD_END_SIGNAL,
	RECORD_END_SIZE,
};

struct record_result {
	enum record_end end;
	int wait_status; // of a command, as waitpid() gives it; -1 if it has none
	uint64_t nr_samples, nr_lost, bytes;
	bool missed_processes; // some got away or were too brief, of which a note has told
	uint32_t nr_archives;
	bool holds_samples; // some have reached the output, whatever came after
	bool is_discarded;  // there were no samples, so the file of that name was left as it was
	uint32_t nr_files;  // objects whose file is stored
};

/**
 * Returns once the archive is finished and a command has exited. SIGINT, SIGTERM, SIGHUP and
 * SIGUSR1 are handled meanwhile. It forks, so call it before any thread is started. On failure,
 * what was written stays readable and @result is still filled in.
 */
bool record(const struct record_options *options, struct feedback *feedback,
	    struct record_result *result, GError **error);
