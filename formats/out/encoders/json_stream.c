#include "formats/out/encoders/json_stream.h"

#include <inttypes.h>

#include "base/text.h"

static int write_piece(const char *piece, size_t size, void *out)
{
	fwrite_unlocked(piece, 1, size, out);
	return 0;
}

void json_write_compact(FILE *out, json_t *value)
{
	// jansson gives NULL for text that is not UTF-8, which would silently drop a row.
	g_assert(value);
	json_dump_callback(value, write_piece, out,
			   JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	json_decref(value);
}

static void begin_item(struct json_stream *stream, const char *key)
{
	if (stream->depth)
		fprintf(stream->out, "%s\n%*s", stream->has_items ? "," : "", stream->depth, "");
	stream->has_items = true;
	if (key) {
		json_write_compact(stream->out, json_string(key));
		fputs(": ", stream->out);
	}
}

static void open_container(struct json_stream *stream, const char *key, const char *brackets)
{
	g_assert(stream->depth < JSON_STREAM_MAX_DEPTH);
	begin_item(stream, key);
	fputc(brackets[0], stream->out);
	stream->closers[stream->depth++] = brackets[1];
	stream->has_items = false;
}

void json_stream_open_object(struct json_stream *stream, const char *key)
{
	open_container(stream, key, "{}");
}

void json_stream_open_array(struct json_stream *stream, const char *key)
{
	open_container(stream, key, "[]");
}

void json_stream_put(struct json_stream *stream, const char *key, json_t *value)
{
	begin_item(stream, key);
	json_write_compact(stream->out, value);
}

struct json_stream json_stream_start(FILE *out, const char *schema)
{
	struct json_stream stream = { out };
	json_stream_open_object(&stream, NULL);
	json_stream_put(&stream, "schema", json_string(schema));
	return stream;
}

void json_stream_close(struct json_stream *stream)
{
	stream->depth--;
	if (stream->has_items)
		fprintf(stream->out, "\n%*s", stream->depth, "");
	fputc(stream->closers[stream->depth], stream->out);
	if (!stream->depth)
		fputc('\n', stream->out);
	stream->has_items = true;
}

json_t *json_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

json_t *json_clean(const char *bytes)
{
	g_autofree char *text = bytes ? text_clean(bytes) : NULL;
	return json_string(text);
}

json_t *json_strings(const GPtrArray *strings)
{
	json_t *array = json_array();
	for (guint i = 0; i < strings->len; i++)
		json_array_append_new(array, json_string(strings->pdata[i]));
	return array;
}
