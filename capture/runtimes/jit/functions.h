// The functions that a runtime has compiled, by the address at which each is now.
#pragma once

#include <stdbool.h>

#include "base/limits.h"
#include "base/range_map.h"

#define LIMIT_JIT_MEMORY (256 * MIB) // of one process's names and lines; further code is unnamed
#define LIMIT_JIT_NAME (64 * KIB)

struct jit_line {
	uint32_t offset; // in the function: the line applies from here to the next
	uint32_t line;
	const char *file;
};

/** A part of a jitdump. */
struct jit_extent {
	uint64_t position, size;
};

struct jit_function {
	struct jit_functions *all;
	uint64_t offset, size; // in the profile's object, where no two functions share an offset
	uint64_t time;	       // of its compilation, or 0
	uint64_t last_named;   // the time of the newest sample that got its name
	char *name;
	GArray *lines;				  // of struct jit_line, by offset; or NULL
	struct jit_extent instructions, eh_frame; // of size 0 if it has none
};

/** Code that proved to have been replaced before a sample that it named. */
struct jit_misnaming {
	uint64_t offset, size; // in the profile's object
	char *names;	       // its own and its successor's
};

struct jit_functions {
	struct range_map *by_address;
	// Where code without a time replaced other code. Until its time, each of these has the
	// names of all that may have been there.
	struct range_map *contested;
	uint64_t read_at; // by when the code that is being added without a time had been compiled
	uint64_t sampled_at; // no earlier sample is to come
	GHashTable *files;   // the set of their names
	uint64_t next_offset, memory;
	GArray *misnamings; // of struct jit_misnaming, for the owner to take
};

void jit_functions_init(struct jit_functions *all);
void jit_functions_clear(struct jit_functions *all);

/** Returns the first of @size offsets that nothing else has, and that are no user's address. */
uint64_t jit_functions_reserve(struct jit_functions *all, uint64_t size);

/** Returns a copy of @file that lasts as long as @all, or NULL past the limit. */
const char *jit_functions_keep_file(struct jit_functions *all, const char *file);

/** Copies the name, and takes over the lines, of @function. Its size and time must be set. */
void jit_functions_add(struct jit_functions *all, uint64_t address, struct jit_function function);

void jit_functions_move(struct jit_functions *all, uint64_t from, uint64_t to, uint64_t time);

/** The range of the function, or of the several, that may have been at @address at @time. */
const struct range *jit_functions_find(struct jit_functions *all, uint64_t address, uint64_t time);

/** The line at @offset in @function, or NULL. */
const struct jit_line *jit_function_line(const struct jit_function *function, uint64_t offset);
