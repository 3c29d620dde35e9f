// Names V8's functions, and turns positions in their scripts into lines.
#pragma once

#include "capture/runtimes/v8/heaps.h"

struct v8_script {
	char *file;	      // or NULL
	char *md5;	      // of its text as UTF-8, if it is a file's; else NULL
	bool is_module;	      // it was loaded from a file or with Node.js itself, not evaluated
	uint64_t known_since; // a time at which it existed

	// Private.
	uint64_t id;
	int32_t first_line;
	GArray *line_ends; // NULL if the text could not be read
};

struct v8_function {
	uint32_t id; // see named_frames_function()
	uint32_t start, end;
	const struct v8_script *script;
};

struct v8_scripts {
	GHashTable *table;
	size_t memory;
};

/** The caller releases its table. */
struct v8_scripts v8_scripts_new(void);

/** The SharedFunctionInfo that a JSFunction has, or had before it was moved; else 0. */
uint64_t v8_shared_of(const struct v8_reader *reader, uint64_t closure);

/** The script of @shared, or 0 if it is built in or is no function. */
uint64_t v8_script_of(const struct v8_reader *reader, uint64_t shared);

/** The bytecode of @shared, or 0. */
uint64_t v8_bytecode_of(const struct v8_reader *reader, uint64_t shared);

/** Fails unless @shared is a compiled function in @heap. The script lasts as long as @scripts. */
bool v8_function_read(const struct v8_reader *reader, struct v8_scripts *scripts,
		      const struct v8_heap *heap, uint64_t shared, struct v8_function *function);

/** Whether @shared is still in the script of @function. */
bool v8_function_is_at(const struct v8_reader *reader, const struct v8_function *function,
		       uint64_t shared);

/** The line of a position in @function, which is -1 if it is not known; else 0. */
uint32_t v8_function_line(const struct v8_function *function, int64_t position);
