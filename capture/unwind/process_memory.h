// A running process's memory, which is untrusted, and changes while it is read. All that is given
// for a sample was read after that sample was taken, though not at one moment.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/limits.h"

#define LIMIT_SAMPLE_MEMORY (32 * MIB) // read for one sample; further reads fail

struct process_memory;

/** As pread(), but 0 means that the process has gone, and -1 that nothing is at @address. */
typedef ssize_t memory_reader(void *user, uint64_t address, void *bytes, size_t size);

struct process_memory *process_memory_new(memory_reader *read, void *user);

/** Takes over @fd, which is a process's mem file or -1. */
struct process_memory *process_memory_of_file(int fd);
void process_memory_free(struct process_memory *memory);

/** Renews the budget, and forgets what was read before @time. */
void process_memory_begin(struct process_memory *memory, uint64_t time, uint64_t now);

/** Forgets all that was read. */
void process_memory_forget(struct process_memory *memory);

/** Likewise, and notes the time. */
void process_memory_renew(struct process_memory *memory, uint64_t now);

/** When the cache was last emptied for a sample: all that it gives was read after this. */
uint64_t process_memory_since(const struct process_memory *memory);

/** Whether it could be opened at all. */
bool process_memory_is_open(const struct process_memory *memory);

/** Whether a read has shown that the process has exited or called exec. */
bool process_memory_is_gone(const struct process_memory *memory);

/** Copies all @size bytes, or zeroes them and returns false. Small reads are cached. */
bool process_memory_read(struct process_memory *memory, uint64_t address, void *bytes, size_t size);

/** Likewise, but never from the cache, and @bytes may be anything after a failure. */
bool process_memory_read_afresh(struct process_memory *memory, uint64_t address, void *bytes,
				size_t size);

/** An unsigned number of up to 8 bytes in this machine's order, or 0 if it cannot be read. */
uint64_t process_memory_number(struct process_memory *memory, uint64_t address, unsigned size);

static inline uint64_t process_memory_word(struct process_memory *memory, uint64_t address)
{
	return process_memory_number(memory, address, sizeof(uint64_t));
}

/** Returns a copy of the text up to a NUL, or NULL if none is within @limit bytes. */
char *process_memory_string(struct process_memory *memory, uint64_t address, size_t limit);
