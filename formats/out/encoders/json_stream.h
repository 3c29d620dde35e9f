// Writes a JSON document piece by piece, so that only one row is ever a jansson tree.
// Strings must be clean text. Each call takes over the reference to its @value.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define JSON_STREAM_MAX_DEPTH 16

/** Starts as `{ .out = out }`. */
struct json_stream {
	FILE *out;

	// Private.
	unsigned depth;
	char closers[JSON_STREAM_MAX_DEPTH];
	bool has_items;
};

/** Opens a document of schemas/, whose first member names its @schema. */
struct json_stream json_stream_start(FILE *out, const char *schema);

// @key is the member's name within an object, and NULL within an array or at the top.
void json_stream_open_object(struct json_stream *stream, const char *key);
void json_stream_open_array(struct json_stream *stream, const char *key);
void json_stream_put(struct json_stream *stream, const char *key, json_t *value);

/** Closes what was opened last. */
void json_stream_close(struct json_stream *stream);

/** Writes @value on one line, without a newline. */
void json_write_compact(FILE *out, json_t *value);

/** An address as a string, "0x1f40": JSON's readers lose the low bits of large numbers. */
json_t *json_address(uint64_t address);

/** Any @bytes as clean text. NULL gives NULL. */
json_t *json_clean(const char *bytes);

json_t *json_strings(const GPtrArray *strings);
