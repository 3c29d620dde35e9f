// The rows of a profile: what every recording and import becomes, and what an archive stores.
//
// Rows never change once added; what is learnt later is a further row. A uint32_t field marked
// with a table's name is the id of a row there, "str" being the string table. Id 0 means none or
// unknown, and so does the number 0 unless the field says otherwise. Strings are arbitrary bytes
// without NUL. Times are nanoseconds since the start_time of the row's source.
// Enumerated values are stored in archives: add to them, and never renumber.
#pragma once

#include <stdint.h>

#include "base/limits.h"

/** For the ids and CPU numbers among which 0 is a real one. */
#define NUMBER_UNKNOWN (-1)

// Rows are interned as bytes.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/** One key and value on top of a set of labels. The id stands for the whole set. */
struct label {
	uint32_t rest;	     // label
	uint32_t key, value; // str
};

/** One recording or imported file. */
struct source {
	int64_t start_time;    // nanoseconds since 1970, UTC
	uint32_t host;	       // str
	uint32_t architecture; // str, as uname gives it
	uint32_t kernel;       // str: the release
	uint32_t cpu_model;    // str
	uint32_t nr_cpus, cpu_mhz;
	uint32_t tool;	     // str: "opar 0.1.0", "perf 6.1", "callgrind"
	uint32_t target;     // str: the command's name, "pid 12", "all CPUs"
	uint32_t labels;     // label: the user's
	uint32_t attributes; // label: facts that only one tool or format has
};

/** A stretch of time that a source watched. Stretches may overlap. */
struct span {
	int64_t start, duration;
	uint32_t source; // source
	uint32_t unused;
};

/** A caveat for whoever reads the source later, such as "kernel samples were not permitted". */
struct remark {
	uint32_t source; // source
	uint32_t text;	 // str
};

enum series_shape {
	SHAPE_FLAT = 1, // a sample's stack is its leaf alone
	SHAPE_STACKS,
	SHAPE_ARCS, // as flat, and arcs join callers to callees
};

enum series_flag {
	SERIES_INTERVAL = 1 << 0,  // a sample covers a stretch of time, such as a wait
	SERIES_UNCOUNTED = 1 << 1, // there are costs but no samples: each value is its own count
	SERIES_EXACT = 1 << 2,	   // addresses have no skid
	SERIES_NO_KERNEL = 1 << 3, // kernel code was not sampled
	SERIES_NO_USER = 1 << 4,   // user code was not sampled
	SERIES_LEVEL = 1 << 5,	   // samples of one time are a snapshot, such as the live heap
};

/** Samples of one kind. Each of its values is an event to the user. */
struct series {
	uint64_t period;     // in the first value's unit
	uint32_t frequency;  // Hz
	uint32_t source;     // source
	uint32_t name;	     // str
	uint32_t config;     // str: what the kernel was asked for
	uint32_t attributes; // label: facts that only one tool or format has
	uint32_t shape;	     // enum series_shape
	uint32_t flags;	     // enum series_flag
	uint32_t nr_values;  // at least 1
	struct {
		uint32_t name; // str: the event's name; the series' own if 0
		uint32_t unit; // str: "nanoseconds", "bytes", "count"
	} values[LIMIT_SERIES_VALUES];
};

enum object_kind {
	OBJECT_FILE = 1,  // offsets are file offsets
	OBJECT_VDSO,	  // likewise, in its image
	OBJECT_KERNEL,	  // offsets count from _stext, modulo 2^64
	OBJECT_MODULE,	  // offsets count from the start of its .text, modulo 2^64
	OBJECT_JIT,	  // offsets mean only what its symbols say
	OBJECT_BPF,	  // offsets count from the start of the program
	OBJECT_ANONYMOUS, // executable memory with no file and no names; offsets count from its
			  // start
};

/** Something that holds code. Objects of different sources are the same if their rows are equal. */
struct object {
	uint32_t kind;	   // enum object_kind
	uint32_t path;	   // str: as the target saw it, or a name such as "[kernel]"
	uint32_t build_id; // str: lower-case hex
	uint32_t instance; // str: opaque. It tells apart files with one path and build ID.
};

/** Maps an object's offsets to the addresses that it was linked for. */
struct load_segment {
	uint64_t offset, size, address;
	uint32_t object; // object
	uint32_t unused;
};

enum verdict_kind {
	VERDICT_BUILD_ID = 1, // the file has the build ID of the mapping
	VERDICT_INODE,	      // it has the mapping's inode, and had not changed
	VERDICT_MEMORY,	      // it was copied out of memory
	VERDICT_MTIME,	      // it has the modification time that the samples give
	VERDICT_USER,	      // the user named it, and nothing speaks against it
	VERDICT_MISSING,      // it could not be had or not be verified
	VERDICT_OMITTED,      // it was left out on request
};

/** How an object's file was verified, or why there is none. */
struct verdict {
	int64_t mtime;	  // of the file, in seconds since 1970
	uint32_t object;  // object
	uint32_t kind;	  // enum verdict_kind
	uint32_t reason;  // str
	uint32_t machine; // ELF e_machine
};

/** The identity of a stored file. archive/model/blobs.h gives its bytes. */
struct blob {
	uint64_t size;
	uint32_t sha256; // str: lower-case hex
	uint32_t unused;
};

enum link_role {
	ROLE_BINARY = 1,
	ROLE_DEBUGINFO,
	ROLE_DWZ,
	ROLE_DWO,
	ROLE_DWP,
	ROLE_SOURCE,
};

/** Says that a file belongs to an object. One role may have several, of which the best is used. */
struct link {
	uint32_t object; // object
	uint32_t role;	 // enum link_role
	uint32_t blob;	 // blob
	uint32_t name;	 // str: its path where it was found; for a source, as locations spell it
};

/** The checksum that an object's debuginfo gives for a source file. */
struct checksum {
	uint32_t object; // object
	uint32_t file;	 // str: as locations spell it
	uint32_t md5;	 // str: lower-case hex
};

/** A named range of an object's offsets. */
struct symbol {
	uint64_t offset, size;
	uint32_t object; // object
	uint32_t name;	 // str: as in a symbol table, so mangled and with any clone suffix
};

/** A function of the source code. */
struct function {
	uint32_t name;	       // str: as users read it. If 0, analysis demangles linkage_name.
	uint32_t linkage_name; // str
	uint32_t file;	       // str: where it is defined
	uint32_t line;
};

/** A place in a function. Following inlined_into lists all the functions at one address. */
struct location {
	uint32_t function; // function
	uint32_t file;	   // str
	uint32_t line;
	uint32_t inlined_into; // location: the call that was replaced by this function
};

enum frame_kind {
	FRAME_EXACT = 1,     // the offset is that of an instruction
	FRAME_RETURN,	     // it is a return address: the call is the instruction before it
	FRAME_NAMED,	     // there is no offset, only a location and perhaps an object
	FRAME_UNKNOWN,	     // an address in no known object
	FRAME_TRUNCATED,     // outermost only: the stack went on past what was copied
	FRAME_UNWIND_FAILED, // outermost only: the next caller could not be found
};

struct frame {
	uint64_t offset;
	uint32_t object;   // object
	uint32_t kind;	   // enum frame_kind
	uint32_t location; // location: the innermost, if it was known when the profile was made
	uint32_t symbol;   // symbol: likewise
};

/** One node of the call-stack prefix tree. Node 0 is the empty stack, and parents come first. */
struct stack {
	uint32_t parent; // stack
	uint32_t frame;	 // frame
};

/** A process from one exec to the next. */
struct process {
	int64_t start_time; // since boot: tells apart the users of one pid
	uint32_t source;    // source
	int32_t pid;	    // or NUMBER_UNKNOWN
	uint32_t namespace_pid, parent_pid;
	uint32_t generation; // the number of execs seen before this image
	uint32_t name;	     // str
	uint32_t executable; // object
	uint32_t cgroup;     // str
	uint32_t arguments;  // str: only on the user's request
	uint32_t unused;
};

/** A thread under one name. A renamed thread has a row for each name. */
struct thread {
	int64_t named_since;
	uint32_t process; // process
	int32_t tid;	  // or NUMBER_UNKNOWN
	uint32_t namespace_tid;
	uint32_t name; // str
};

enum arc_field {
	ARC_HAS_CALLS = 1 << 0,
	ARC_HAS_COST = 1 << 1, // count and value
};

/** What passed from a call site to a callee, in one value of a series. Not a two-frame stack. */
struct arc {
	int64_t calls;
	int64_t count, value;	 // inclusive: samples, and their sum
	uint32_t series;	 // series
	uint32_t value_index;	 // which of the series' values
	uint32_t caller, callee; // frame
	uint32_t thread;	 // thread
	uint32_t labels;	 // label
	int32_t cpu;		 // or NUMBER_UNKNOWN
	uint32_t has;		 // enum arc_field
};

/** A reading of an event that was counted rather than sampled. */
struct counter {
	int64_t start, duration;
	int64_t value; // as read, not scaled
	int64_t time_enabled, time_running;
	uint32_t series; // series
	uint32_t thread; // thread, or 0 for all of the target
	int32_t cpu;	 // or NUMBER_UNKNOWN for all
	uint32_t unused;
};

enum gap_cause {
	GAP_LOST = 1,	  // the kernel's buffer was full; the amount is records
	GAP_THROTTLED,	  // the kernel paused the event; the amount is pauses
	GAP_DROPPED,	  // the recorder could not keep up; the amount is samples
	GAP_STACK_DROPPED // samples were kept without their stack copy; the amount is samples
};

struct gap {
	int64_t start, duration;
	int64_t amount;
	uint32_t source; // source
	uint32_t series; // series, if it is known which
	uint32_t cause;	 // enum gap_cause
	uint32_t unused;
};

enum audit_field {
	AUDIT_HAS_CPU_TIME = 1 << 0,
	AUDIT_HAS_KERNEL_TIME = 1 << 1,
	AUDIT_HAS_FOLLOWED = 1 << 2, // followed and running
	AUDIT_HAS_COUNT = 1 << 3,
	AUDIT_IS_CLOCK = 1 << 4,      // the series' values are CPU time
	AUDIT_IS_PER_TASK = 1 << 5,   // each task has an event, and a period, of its own
	AUDIT_IS_OF_MACHINE = 1 << 6, // periods run on while a CPU is idle
	AUDIT_KEPT_TASKS = 1 << 7,    // a process that got away would have been seen, and none did
};

/**
 * What the kernel counted for a series' target in a stretch of time, to check its samples against.
 * Only the sum over a series' rows has a meaning: one row may take back what another gave.
 */
struct audit {
	int64_t start, duration;
	int64_t cpu_time;    // by the scheduler, without the idle task
	int64_t kernel_time; // the part of it in kernel mode, as estimated from ticks
	int64_t stolen;	     // by a hypervisor or interrupts, which a clock may or may not sample
	int64_t doubt;	     // how far cpu_time may be off, by when and how finely it was read
	int64_t followed;    // CPU time of the tasks that had the event
	int64_t running;     // the part of that in which it had a counter
	int64_t count;	     // of the event itself
	uint32_t series;     // series
	uint32_t has;	     // enum audit_field
};

#pragma GCC diagnostic pop

enum sample_field {
	SAMPLE_HAS_TIME = 1 << 0,
	SAMPLE_HAS_DURATION = 1 << 1,
	SAMPLE_HAS_CPU = 1 << 2,
	SAMPLE_FIELDS = SAMPLE_HAS_TIME | SAMPLE_HAS_DURATION | SAMPLE_HAS_CPU,
};

/** Samples are not rows: they have no ids, and are read back as a stream. */
struct sample {
	uint32_t series; // series
	uint32_t stack;	 // stack
	uint32_t thread; // thread
	uint32_t labels; // label
	uint32_t has;	 // enum sample_field
	uint32_t cpu;
	int64_t time, duration; // whole microseconds take a byte less each in an archive
	int64_t count;		// how many samples this stands for; not negative
	const int64_t *values;	// the series' nr_values sums over those samples
};
