// What a compiled method says of its instructions: the bytecodes that they stand for, in the method
// itself and in those that were inlined. By default it describes only calls and safepoints.
#pragma once

#include "capture/runtimes/hotspot/blobs.h"

#define LIMIT_HOTSPOT_INLINING 128

/** Reads the rest of @blob, which is a method. Returns false if it is not whole. */
bool nmethod_read(struct jvm *jvm, struct code_blob *blob);

/**
 * The site of the call that returns to @pc or, unless @is_return, of the instruction there. Sets
 * @is_exact if that very address is described, and otherwise takes the next one that is.
 */
struct java_site nmethod_site(struct jvm *jvm, struct code_blob *blob, uint64_t pc, bool is_return,
			      bool *is_exact);
