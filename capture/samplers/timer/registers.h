// The registers of a thread that ptrace has stopped. All that depends on the processor is here,
// but for the numbers of system calls.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/types.h>

#if defined(__x86_64__) || defined(__aarch64__)
#include <sys/user.h>
#define CAN_TRACE true
typedef struct user_regs_struct raw_registers;
#else
#define CAN_TRACE false
typedef int raw_registers;
#endif

// arm64 forgets an interrupted call and its first argument before the thread stops, so there the
// start of every call is watched.
#ifdef __aarch64__
#define MUST_WATCH_CALLS true
#else
#define MUST_WATCH_CALLS false
#endif

#define NR_ARGUMENTS 6
#define NO_CALL (-1)

struct call {
	long number;
	uint64_t arguments[NR_ARGUMENTS];
};

struct registers {
	raw_registers raw;
	bool is_32_bit;
	uint64_t pc, sp;
	struct call call; // that it is in or returns from. MUST_WATCH_CALLS: only at the start
	int64_t result;	  // of a call that returns
};

bool registers_read(pid_t tid, struct registers *registers);

/** Fills in MAX_REGISTERS @values. */
void registers_by_dwarf(const struct registers *registers, uint64_t *values);

/** The thread pointer, which C libraries put just above a thread's stack, or 0. */
uint64_t registers_thread_pointer(pid_t tid, const struct registers *registers);

/** Gives the thread the @registers of a call's end, with @result as what it returned. */
void registers_return(pid_t tid, const struct registers *registers, int64_t result);

/** Takes the thread from the @registers of a call's end back to its start, to make @call. */
void registers_rewind(pid_t tid, const struct registers *registers, const struct call *call);

/** Overwrites the start of a program that exec has just loaded, so that it calls execve. */
bool registers_exec_again(pid_t tid, const struct registers *registers, uint64_t path,
			  uint64_t argv, uint64_t envp);

/** ptrace, for the requests whose data is a number. */
bool trace_request(int request, pid_t tid, unsigned long data);
