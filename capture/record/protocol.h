// What the two processes of a recording say to each other.
//
// The supervisor keeps the user's privileges. It opens events and files and copies the sampler's
// records, and reads no byte of a file that a target could have written. The worker gives up all
// privileges, and then unwinds, parses and writes the archive. The supervisor does not trust it:
// through requests it gets only what the targets themselves could read, and the kernel's files.
//
// Notices flow to the worker on one socket, and the numbers of blocks that it is done with flow
// back. Requests and their replies use another. A message may carry one descriptor.
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/os/channel.h"
#include "capture/record/recorder.h"
#include "capture/unwind/stack_tops.h"

#define NO_BLOCK UINT32_MAX
#define MOST_OPEN_PIECES 64

enum notice_kind {
	NOTICE_RECORDS, // a block, if there is one, and how far the records are complete
	NOTICE_FILE,	// what may be the file of a mapping whose record is to follow
	NOTICE_ADOPT,	// records will not tell all of this process's past: read it from /proc
	NOTICE_END,
};

struct notice {
	enum notice_kind kind;
	int64_t time; // RECORDS: no earlier one is to come. FILE: the mapping's. END: the end.

	uint32_t block, size;
	uint32_t nr_dropped, nr_stacks_dropped; // samples, since the last notice
	int64_t lost_since, lost_until; // records of mappings or processes may be missing; or 0
	unsigned escapes;		// the ESCAPE_BITs of what has happened for the first time

	uint64_t nr_lost; // END: by the kernel, in all. Its records tell only once there is room.

	pid_t pid;
	uint64_t start;		       // of the mapping
	int64_t file_size, file_mtime; // when it was opened
	uint64_t file_device, file_inode;
	uint32_t view; // see supervisor/view.h
	bool view_is_guess;
};

/** The ways to a mapped file, best first. None is sure to give the right one. */
enum route {
	ROUTE_MAP_FILES,
	ROUTE_EXE,
	ROUTE_TARGET_PATH,
	ROUTE_OUR_PATH,
	NR_ROUTES
};

enum request_kind {
	REQUEST_START,		// start sampling
	REQUEST_READ_METER,	// gives a struct meter_reading as text
	REQUEST_CREATE_ARCHIVE, // gives a descriptor, and its name as text
	REQUEST_KEEP_ARCHIVE,	// the newest one holds samples, and is about to be finished
	REQUEST_NAME_ARCHIVE,	// the newest one holds samples, and goes on
	REQUEST_RETIRE_ARCHIVE, // the oldest open one is finished
	REQUEST_OPEN_MAPPED,	// pid, start, size, route, path
	REQUEST_OPEN_NAMED,	// view or pid, path: a name that a target chose
	REQUEST_OPEN_JIT,	// pid; path, or "" for the perf map
	REQUEST_OPEN_MAPS,	// pid
	REQUEST_OPEN_ARGUMENTS, // pid
	REQUEST_OPEN_MEMORY,	// pid: to read only
	REQUEST_OPEN_THREADS,	// pid: a file of struct thread_stat
	REQUEST_OPEN_SYSTEM,	// path: a file of the kernel's, or one that the user named
	REQUEST_DESCRIBE,	// pid: gives name, cgroup and arguments as text, each with a NUL
	REQUEST_WAITING_THREAD, // pid, tid: gives a struct open_wait and the kernel's stack as text
	REQUEST_OPEN_WAITS,	// a file of struct open_wait
	REQUEST_READ_MEMORY,	// pid, start, size: gives the bytes as text
	REQUEST_HOLD_VIEW,	// view
	REQUEST_RELEASE_VIEW,	// view

	// Each of these uses up the draft that it names.
	REQUEST_STORE_DRAFT,	   // size, if it is for a file: gives a descriptor and its number
	REQUEST_STORE_BEGIN_PIECE, // draft, start: gives its number and limit, and its list
	REQUEST_STORE_USE_FILE,	   // piece, size, the hash as path
	REQUEST_STORE_PLACE_PART,  // piece, draft, the hash as path, the part as start
	REQUEST_STORE_END_PIECE,   // piece, and any draft that is to replace it
	REQUEST_STORE_MAKE_ROOM,   // size: the disk is full
	REQUEST_STORE_TIDY,	   // removes the draft or, without one, what is past the limits
};

struct request {
	enum request_kind kind;
	pid_t pid, tid;
	uint32_t view;
	uint32_t piece, draft;
	enum route route;
	uint64_t start, size;
	char path[PATH_MAX];
};

struct reply {
	int error; // an errno, or 0. The text, if there is any, is the message.
	uint32_t view;
	bool view_is_guess;
	uint32_t namespace_pid;
	int64_t start_time; // of the process, since boot
	uint64_t limit;
	uint32_t number;
	uint32_t size; // of the text
	char text[LIMIT_STACK_SIZE];
};

#define REPLY_HEADER_SIZE offsetof(struct reply, text)

/** What the kernel has counted since sampling began. */
struct meter_reading {
	int64_t time;
	int64_t precision;     // of its CPU times
	struct audit events[]; // by event of the plan; start, duration and series are not set
};

/** What the worker leaves in shared memory when it exits. */
struct outcome {
	struct record_result result;
	atomic_bool is_full; // set earlier: the archive has reached its size limit
	bool is_set;
	char error[2048]; // empty on success
};

/** The memory that the two share. */
struct common_memory {
	struct outcome outcome;
	_Atomic int64_t rotation_asked; // when SIGUSR1 last came
	atomic_uint nr_hurried;		// processes for which samples are passed on soon
	struct stack_tops stack_tops;
	_Alignas(64) uint8_t blocks[]; // in which the sampler's records travel
};

bool channel_create(int *supervisor_end, int *worker_end, GError **error);

/** Fills in the zeroed header of @reply. Returns the descriptor that goes with it, or -1. */
typedef int (*answer_fn)(void *user, const struct request *request, struct reply *reply);

/** Answers the requests that come on @channel, until that ends. */
void channel_serve(int channel, answer_fn answer, void *user);
