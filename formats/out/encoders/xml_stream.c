#include "formats/out/encoders/xml_stream.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"

static void check(struct xml_stream *stream, int result)
{
	stream->failed |= result < 0;
}

// A failed write is left in the file's error state, so that libxml2 prints no message of its own.
static int write_piece(void *out, const char *piece, int size)
{
	fwrite(piece, 1, size, out);
	return size;
}

struct xml_stream xml_stream_start_bare(FILE *out)
{
	struct xml_stream stream = { xmlNewTextWriter(
		xmlOutputBufferCreateIO(write_piece, NULL, out, NULL)) };
	check(&stream, xmlTextWriterSetIndent(stream.writer, 1));
	return stream;
}

struct xml_stream xml_stream_start(FILE *out)
{
	struct xml_stream stream = xml_stream_start_bare(out);
	check(&stream, xmlTextWriterStartDocument(stream.writer, NULL, "UTF-8", NULL));
	return stream;
}

bool xml_stream_finish(struct xml_stream *stream, GError **error)
{
	check(stream, xmlTextWriterEndDocument(stream->writer));
	g_clear_pointer(&stream->writer, xmlFreeTextWriter);
	return !stream->failed || fail(error, ERROR_SYSTEM, "libxml2 could not write the document");
}

void xml_open(struct xml_stream *stream, const char *name)
{
	check(stream, xmlTextWriterStartElement(stream->writer, BAD_CAST name));
}

void xml_close(struct xml_stream *stream)
{
	check(stream, xmlTextWriterEndElement(stream->writer));
}

void xml_set(struct xml_stream *stream, const char *name, const char *format, ...)
{
	g_autofree char *value = TEXT_OF_ARGUMENTS(format);
	check(stream, xmlTextWriterWriteAttribute(stream->writer, BAD_CAST name, BAD_CAST value));
}

void xml_set_number(struct xml_stream *stream, const char *name, uint64_t number)
{
	xml_set(stream, name, "%" PRIu64, number);
}

void xml_set_bytes(struct xml_stream *stream, const char *name, const char *bytes)
{
	g_autofree char *text = text_clean(bytes);
	xml_set(stream, name, "%s", text);
}

void xml_text(struct xml_stream *stream, const char *text)
{
	check(stream, xmlTextWriterWriteString(stream->writer, BAD_CAST text));
}
