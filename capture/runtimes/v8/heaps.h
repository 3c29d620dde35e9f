// Each thread that runs JavaScript has a heap. Functions, bytecode and code lie in its old
// generation, where only a full collection moves or frees them. So what is read now is what a
// sample saw, if the heap's count of those has not changed since before the sample.
#pragma once

#include "capture/runtimes/v8/objects.h"

#define LIMIT_V8_HEAPS 4096 // of a process, over the time that its code is remembered

struct v8_heap {
	uint64_t address;
	uint32_t era;	       // changes whenever what was read from the heap may be out of date
	uint64_t stable_since; // a time after which there has been no full collection
	bool has_collected;    // one was seen, so addresses are known to be in reuse

	// Private.
	uint32_t count;
	uint64_t read_at;
};

/** A table for v8_heap_of(), which owns the heaps. */
GHashTable *v8_heaps_new(void);

/** The heap that holds @object, or NULL. */
struct v8_heap *v8_heap_of(const struct v8_reader *reader, GHashTable *heaps, uint64_t object);

/** Brings @heap up to the time of the present sample. */
void v8_heap_follow(const struct v8_reader *reader, struct v8_heap *heap);

/** Brings it up to now, so that it covers all that has been read so far. */
void v8_heap_refresh(const struct v8_reader *reader, struct v8_heap *heap);

/** Takes note that something in it has changed under us. */
void v8_heap_doubt(const struct v8_reader *reader, struct v8_heap *heap);
