// Java's methods: their names, their lines, and whom each of their bytecodes calls.
#pragma once

#include "capture/runtimes/hotspot/sighting.h"

struct java_method {
	struct java_sighting sighting;
	uint64_t address;
	uint64_t key;	   // a hash of its name and signature, but not of its class; never 0
	uint64_t identity; // a hash of its class too, and of where its parts are
	uint32_t function; // among the named frames
	uint64_t pool, pool_cache;
	uint64_t code;
	uint32_t code_size;
	GArray *lines;	   // of struct line_start
	GHashTable *sites; // by bytecode index; NULL until it is needed
};

/** A point in a method, or in several if they are inlined. */
struct java_site {
	uint32_t place;	   // among the named frames
	uint64_t call_key; // that of the methods that it calls; 0 if it is no call, or may call any
};

uint64_t java_method_key(const char *name, const char *signature);
void java_method_free(void *data);

/**
 * Returns the method that is at @address or, if none is, the last that was; or NULL. It lasts until
 * the next sample.
 */
struct java_method *java_method_at(struct jvm *jvm, uint64_t address);

/** @index is that of a bytecode, or negative for the method's entry. */
struct java_site java_method_site(struct jvm *jvm, struct java_method *method, int32_t index,
				  uint32_t inlined_into);
