// The threads and processes that are traced, and what /proc says of them.
#pragma once

#include <time.h>

#include "capture/samplers/timer/exchange.h"
#include "capture/samplers/timer/mend.h"
#include "capture/target/lookout.h"

struct traced_process {
	pid_t pid;
	GQueue awake, idle; // its threads: those that have run of late, and the others
	clockid_t clock;
	int64_t explained;	       // what its clock would say if no idle thread had run
	int64_t searched, search_cost; // for idle threads that have run

	GArray *code; // its executable mappings as last told, or NULL
	int64_t code_read, code_cost;
	bool may_have_new_code;
	bool is_protected; // its memory could not be read, and the user has been told
};

struct tracee {
	pid_t tid;
	struct traced_process *process;
	GList link; // in one of the process's queues
	bool is_idle;
	int schedstat, stat; // descriptors, or -1

	int64_t cpu_time, queued_time;
	uint64_t nr_turns;  // on a CPU
	int64_t changed_at; // when it was last found to have run

	char name[TASK_NAME_SIZE];
	bool is_runnable;
	int32_t cpu;
	uint64_t nr_faults, stack_start;

	int64_t sampled_time; // the part of cpu_time that samples stand for
	bool has_sample;
	bool is_asked; // to stop for a sample
	int64_t asked_at, queued_when_asked;
	uint64_t turns_when_asked;
	struct timer_record *last_state; // a sample without weight, from the start of its exit

	struct mend mend;
	struct call call; // where MUST_WATCH_CALLS
	bool is_in_call;
	int64_t call_began;
};

struct tracees {
	struct exchange *exchange;
	GHashTable *threads, *processes; // by id
	int most_descriptors;
};

void tracees_init(struct tracees *tracees, struct exchange *exchange);
struct tracee *tracees_find(const struct tracees *tracees, pid_t tid);
struct tracee *tracees_add(struct tracees *tracees, pid_t pid, pid_t tid);
void tracees_remove(struct tracees *tracees, struct tracee *tracee);

/** Returns whether it has run since the last call. The time is exact only if it is stopped. */
bool tracee_read_time(const struct tracees *tracees, struct tracee *tracee, int64_t now);

/** Reads its state, CPU and name, and tells of a new name. */
void tracee_read_state(const struct tracees *tracees, struct tracee *tracee);

void tracee_set_idle(struct tracee *tracee, bool is_idle);

/** Whether the kernel would have dropped the signal @number unseen, were @tid not traced. */
bool thread_ignores(pid_t tid, int number);

/** The process that traces the thread whose "status" file this is, or 0. */
pid_t tracer_in_status(const char *status);
