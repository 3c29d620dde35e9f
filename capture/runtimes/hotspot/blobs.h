// The code cache, which is made of blobs: compiled methods, the interpreter, stubs and adapters.
#pragma once

#include "capture/runtimes/hotspot/methods.h"

enum blob_kind {
	BLOB_METHOD,
	BLOB_INTERPRETER,
	BLOB_ADAPTER, // between interpreted and compiled calls
	BLOB_STUB,
};

struct code_blob {
	enum blob_kind kind;
	struct java_sighting sighting;
	uint64_t start, size;
	uint64_t name, compile_id; // with the size, they tell it from any successor
	uint64_t code, frame_complete;
	uint32_t frame_size; // in bytes, with the return address; or 0
	uint32_t place;	     // of the whole of it; 0 if its method cannot be read

	// Of a method.
	uint64_t key, entry, deopt_handlers[2];
	uint32_t original_pc; // where a frame that awaits deoptimization has it
	uint64_t scopes, metadata;
	uint64_t trampolines, trampolines_end; // through which it calls the interpreter
	GArray *points;			       // of struct code_point, by offset

	bool is_upcall; // a stub through which native code calls Java
	GArray *parts;	// of a stub: struct stub_part; NULL until they are needed
};

/** Reads where the code cache is. Returns false until the JVM has made it. */
bool blobs_find_heaps(struct jvm *jvm);
bool blobs_cover(const struct jvm *jvm, uint64_t address);

extern const struct range_item_type blob_items;

/**
 * Returns the blob that is at @address or, if none is, the last that was; or NULL. It lasts until
 * the next sample.
 */
struct code_blob *blob_at(struct jvm *jvm, uint64_t address);

/** The instructions of the whole process. */
struct code blobs_code(struct jvm *jvm, const struct architecture *architecture);

/** The place of the stub at @address. */
uint32_t blob_stub_place(struct jvm *jvm, struct code_blob *blob, uint64_t address);
