// The processes and threads that exist at the time of the record being converted.
#pragma once

#include "capture/convert/former_program.h"
#include "capture/convert/moved_code.h"
#include "capture/convert/task_event.h"
#include "capture/convert/waits/wait.h"
#include "capture/runtimes/jit/jit_code.h"
#include "capture/unwind/code_file.h"
#include "capture/unwind/runtime_host.h"

/** What is learnt of a process when its fork or exec arrives, ahead of that record's turn. */
struct birth {
	int32_t pid;
	uint64_t time;
	void *handle; // the provider's, or NULL

	// Samples come before the program is mapped, and their process should already know it.
	struct code_file *executable;
	uint64_t executable_time;
};

/** How far a process's mappings allow for lost records: see recovery.h. */
struct doubt {
	uint64_t checked_at;	 // they allow for the losses that ended before this time
	uint64_t inspected_at;	 // when the running process was last looked at
	uint64_t sifted_version; // of its space, when that held only what cannot be unloaded
	bool is_partial;	 // some may be missing
};

/** A process from one exec to the next. */
struct live_process {
	int32_t pid, parent_pid;
	uint32_t generation;
	uint64_t birth_time;
	char *name;
	void *handle;
	struct range_map *space; // of code files
	struct moved_code moved;
	struct doubt doubt;
	struct former_program former;
	uint64_t nr_threads_added;
	struct code_file *executable;
	bool maps_its_program_next;
	struct jit_code *jit;	   // NULL until it is needed
	struct runtime_host *host; // NULL unless it has a runtime that reads it
	uint64_t surveyed_version; // of its space, when runtimes were last looked for
	GQueue threads;
	struct cached_id row;
};

struct live_thread {
	int32_t tid;
	struct live_process *process;
	uint64_t serial; // within that
	char *name;
	uint64_t named_at, exit_time;
	bool has_exited;
	struct wait wait;
	struct cached_id row;
	GList process_link, exited_link;
};

struct tasks {
	const struct provider *provider;
	const struct output *output;
	const struct jit_context *jit_context;

	/** Called before a process is forgotten, but not by tasks_clear(). */
	void (*on_end)(struct live_process *process, void *user);
	void *user;

	GHashTable *threads, *processes; // by id; only to read

	// Private.
	GHashTable *births; // by pid: the newest exec that awaits its turn
	GQueue exited;	    // threads, the oldest first
};

/** The public fields must be set. */
void tasks_init(struct tasks *tasks);
void tasks_clear(struct tasks *tasks);

// On a record's arrival.

/** Returns a birth for tasks_fork(), tasks_exec() or tasks_drop_birth() to take over. */
struct birth *tasks_expect(struct tasks *tasks, int32_t pid, uint64_t time, bool is_exec);
void tasks_expect_file(struct tasks *tasks, const struct mapping *mapping, struct code_file *file);
void tasks_drop_birth(struct tasks *tasks, struct birth *birth);

// In order of time.

/** Returns the thread, which is made up if it is not known. */
struct live_thread *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid);

/** Returns NULL if it is not known. */
struct live_thread *tasks_find(const struct tasks *tasks, int32_t tid);
struct live_process *tasks_find_process(const struct tasks *tasks, int32_t pid);

/** The thread of @pid that has exited last, or NULL if none is still known. */
struct live_thread *tasks_find_last_exited(const struct tasks *tasks, int32_t pid);

/** @birth is NULL for a new thread of an old process. */
void tasks_fork(struct tasks *tasks, const struct fork *fork, struct birth *birth);
void tasks_exec(struct tasks *tasks, struct birth *birth, const char *name);
void tasks_rename(struct live_thread *thread, const char *name, uint64_t time, bool process_too);
void tasks_exit(struct tasks *tasks, struct live_thread *thread, uint64_t time);

/** Forgets the threads that exited well before @time. Until then they may still be sampled. */
void tasks_reap(struct tasks *tasks, uint64_t time);

/** @file is NULL for anonymous code. */
void tasks_map(struct tasks *tasks, const struct mapping *mapping, struct code_file *file);

struct jit_code *tasks_jit(const struct tasks *tasks, struct live_process *process);

/** The thread's id in the present profile. */
uint32_t tasks_thread_row(const struct tasks *tasks, struct live_thread *thread);

/** Orders the keys of a table by pid or tid. */
int tasks_compare_ids(const void *a, const void *b);

/** Returns the values of such a table in that order, so that output is the same in every run. */
GList *tasks_sorted(GHashTable *by_id);

/** Calls jit_code_settle() for every process. */
void tasks_settle_jit(const struct tasks *tasks, uint64_t time, bool is_final);
