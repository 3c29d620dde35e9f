#include "formats/out/gzip_stream.h"

#include <glib.h>

#define WITH_GZIP_HEADER 16
#define MEMORY_LEVEL 8

void gzip_stream_open(struct gzip_stream *stream, FILE *out)
{
	*stream = (struct gzip_stream){ out };
	if (deflateInit2(&stream->zlib, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
}

static void drain(struct gzip_stream *stream, int flush)
{
	Bytef buffer[16384];
	do {
		stream->zlib.next_out = buffer;
		stream->zlib.avail_out = sizeof(buffer);
		deflate(&stream->zlib, flush);
		fwrite(buffer, 1, sizeof(buffer) - stream->zlib.avail_out, stream->out);
	} while (!stream->zlib.avail_out);
	stream->zlib.next_out = NULL;
}

void gzip_stream_write(struct gzip_stream *stream, const void *bytes, unsigned size)
{
	stream->zlib.next_in = bytes;
	stream->zlib.avail_in = size;
	drain(stream, Z_NO_FLUSH);
}

void gzip_stream_close(struct gzip_stream *stream)
{
	drain(stream, Z_FINISH);
	deflateEnd(&stream->zlib);
}
