// Writes an XML document through libxml2, and remembers whether any step failed.
// Strings must be clean text (base/text.h): libxml2 would write other bytes without complaint.
#pragma once

#include <glib.h>
#include <libxml/xmlwriter.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct xml_stream {
	xmlTextWriter *writer;
	bool failed;
};

/** Starts an indented UTF-8 document. xml_stream_finish() must follow. */
struct xml_stream xml_stream_start(FILE *out);

/** The same without the XML declaration. */
struct xml_stream xml_stream_start_bare(FILE *out);

/** Closes the elements that are open, and releases the writer. */
bool xml_stream_finish(struct xml_stream *stream, GError **error);

void xml_open(struct xml_stream *stream, const char *name);
void xml_close(struct xml_stream *stream);

/** Adds an attribute to the element that was just opened. */
void xml_set(struct xml_stream *stream, const char *name, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void xml_set_number(struct xml_stream *stream, const char *name, uint64_t number);

/** Likewise for any @bytes, which it cleans. */
void xml_set_bytes(struct xml_stream *stream, const char *name, const char *bytes);

void xml_text(struct xml_stream *stream, const char *text);
