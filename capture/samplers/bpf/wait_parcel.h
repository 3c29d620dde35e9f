// What the programs that watch the scheduler (waits.bpf.h) and the recorder agree on.
//
// A thread's stack does not change while it is off its CPU, so it is copied when the thread comes
// back. By then the wait's length is known, and a wait that is not kept costs no copy.
#pragma once

#include <stdint.h>

#define LIMIT_WATCHED_THREADS 65536
#define LONG_WAIT 10000000 // nanoseconds; every such wait is kept
#define SAVED_WORDS 34	   // arm64's user_pt_regs; x86-64's pt_regs has 21
#define KERNEL_CHAIN_LEN 96

struct wait_times {
	uint64_t since, woken;
	// The nanoseconds that each part stands for; 0 if it is not kept.
	uint64_t blocked, runnable;
	int32_t cpu;	   // which the thread left
	int32_t woken_tid; // of a wake-up
};

/** The bytes of a PARCEL_WAIT or a PARCEL_WAKE. The chain is cut to its length. */
struct wait_parcel {
	struct wait_times times;
	uint64_t words[SAVED_WORDS];
	uint8_t has_words, is_32_bit, unused[6];
	char name[16]; // of the running thread
	uint64_t kernel_chain[KERNEL_CHAIN_LEN];
};

/** Kept by its ID in the recorder's PID namespace, for each thread of the target. */
struct watched_thread {
	uint64_t start_time; // tells it from a later one with its ID; 0 until it is seen
	uint64_t since;	     // when it left its CPU; 0 while it runs
	uint64_t woken;	     // or 0 if that was not seen
	uint64_t blocked;    // the weight that was settled then
	uint64_t run_delay;  // the scheduler's sum of its waits for a CPU, when it left
	uint32_t phases[2];  // by kind of wait: how near the next short one to keep is
	uint32_t is_preempted;
	int32_t cpu; // which it left
};

/** What the iterator gives for each thread that is off its CPU. */
struct listed_wait {
	int32_t pid, tid;
	uint64_t since;
	uint64_t words[SAVED_WORDS];
	uint8_t is_runnable, is_32_bit, unused[2];
	int32_t cpu;
};

struct wait_settings {
	uint64_t start;		// threads that began later waited for their first CPU in our sight
	uint64_t has_all_tasks; // the target is the whole machine
	uint64_t space, level;	// the recorder's PID namespace and its depth, from the kernel
};
