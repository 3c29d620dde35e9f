// Compresses what it is given into one gzip member.
#pragma once

#define ZLIB_CONST
#include <stdio.h>
#include <zlib.h>

struct gzip_stream {
	FILE *out;
	z_stream zlib;
};

void gzip_stream_open(struct gzip_stream *stream, FILE *out);
void gzip_stream_write(struct gzip_stream *stream, const void *bytes, unsigned size);
void gzip_stream_close(struct gzip_stream *stream);
