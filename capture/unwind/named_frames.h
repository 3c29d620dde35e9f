// The functions and places that the runtimes of one process have named. Their ids last as long as
// the process, whichever profile is being filled, and equal things have equal ids.
#pragma once

#include "archive/model/language.h"
#include "capture/shared/output.h"
#include "capture/shared/provider.h"
#include "capture/unwind/trace.h"

#define LIMIT_NAMED_MEMORY (128 * MIB) // of one process; further frames are unnamed

struct named_function {
	enum language language;
	const char *name;
	const char *linkage_name, *file; // each may be NULL
	uint32_t line;			 // where it is defined, or 0
	const char *md5;		 // of the file's text as it was loaded, or NULL
};

struct named_frames;

/** @provider, which may be NULL, is told of the scripts of process @pid. */
struct named_frames *named_frames_new(const struct provider *provider, int32_t pid);
void named_frames_free(struct named_frames *names);

/** Copies the strings. Past the limit, or without a name, gives the language's unnamed function. */
uint32_t named_frames_function(struct named_frames *names, const struct named_function *function);

/**
 * A @line, or 0, in the file of @function. @inlined_into is the place of the call that the compiler
 * replaced by this function, or 0.
 */
uint32_t named_frames_place(struct named_frames *names, uint32_t function, uint32_t line,
			    uint32_t inlined_into);

/** The place for a frame whose function is not known. Reports count it as unnamed. */
uint32_t named_frames_unnamed(enum language language);

/** A number that no other table has. */
uint64_t named_frames_serial(const struct named_frames *names);

/** The frame for @place in the present profile. */
uint32_t named_frames_row(struct named_frames *names, uint32_t place, const struct output *output);

static inline struct trace_entry named_entry(uint32_t place)
{
	return (struct trace_entry){ place, REALM_NAMED };
}

static inline bool trace_add_named(struct trace *trace, uint32_t place)
{
	return trace_add(trace, place, REALM_NAMED, false);
}
