// The segment codec. A chunk holds the strings, rows and samples that a segment gained since the
// chunk before it, as tables of columns of varints. docs/internals/format.md is the specification.
#pragma once

#include "archive/model/columns.h"

#define LIMIT_CHUNK_ROWS (1 << 20) // in one table of one chunk

// The tags that archive/model/columns.c does not give.
enum {
	STRING_TABLE_TAG = 1,
	SAMPLE_TABLE_TAG = 23,
	STRING_BYTES_TAG = 1,
};

enum sample_column {
	SAMPLE_COLUMN_SERIES = 1,
	SAMPLE_COLUMN_STACK,
	SAMPLE_COLUMN_COUNT,
	SAMPLE_COLUMN_THREAD,
	SAMPLE_COLUMN_LABELS,
	SAMPLE_COLUMN_HAS,
	SAMPLE_COLUMN_TIME_UNIT,
	SAMPLE_COLUMN_TIME,
	SAMPLE_COLUMN_DURATION,
	SAMPLE_COLUMN_CPU,
	SAMPLE_COLUMN_FIRST_VALUE = 32,
	NR_SAMPLE_COLUMNS = SAMPLE_COLUMN_FIRST_VALUE + LIMIT_SERIES_VALUES,
};

/** How much of a profile is in earlier chunks. Starts zeroed. */
struct chunk_encoder {
	uint32_t nr_strings;
	uint32_t nr_rows[NR_TABLES];
};

/**
 * Appends the next chunk to @out, taking samples from @samples once all rows are out. It appends
 * nothing when nothing is left. Fails on a row that no reader would accept.
 */
bool chunk_encode(struct chunk_encoder *encoder, const struct profile *profile,
		  struct sample_reader *samples, GByteArray *out, GError **error);

/** Turns the ids of one segment into those of a profile. */
struct chunk_decoder;

struct chunk_decoder *chunk_decoder_new(struct profile *profile);
void chunk_decoder_free(struct chunk_decoder *decoder);
typedef struct chunk_decoder ChunkDecoder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChunkDecoder, chunk_decoder_free)

/** Adds the segment's next chunk to the profile. After a failure the decoder is of no use. */
bool chunk_decode(struct chunk_decoder *decoder, const void *data, size_t size, GError **error);

/** Whether a table or column of a later release was passed over. */
bool chunk_decoder_has_skipped(const struct chunk_decoder *decoder);

/** About how many bytes the decoder holds, besides the profile. */
size_t chunk_decoder_memory(const struct chunk_decoder *decoder);

/** Appends the profile's ids (uint32_t) of the segment's blobs to @blobs. */
void chunk_decoder_list_blobs(const struct chunk_decoder *decoder, GArray *blobs);

/**
 * Where the columns of a chunk begin, so that each can be compressed with statistics of its
 * own. Returns an array of size_t, in rising order.
 */
GArray *chunk_column_starts(const void *data, size_t size);
