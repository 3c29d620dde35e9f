// The worker's side of a store. A piece grows as an archive does, a small chunk at a time, while
// its files go to the store. Once it is whole it is packed: written anew, with each row once.
#pragma once

#include "archive/container/writer.h"
#include "capture/record/requests.h"

/** What a recording's pieces share. */
struct piece_maker;

struct piece_maker *piece_maker_new(struct requests *requests, const char *store_name,
				    GError **error);

/** Returns how many bytes the pieces and new files came to. */
uint64_t piece_maker_free(struct piece_maker *maker);

struct open_piece {
	struct container_writer *writer;
	uint64_t size_limit; // at which the next should begin

	// Private.
	struct piece_maker *maker;
	struct piece_home home;
	uint32_t number;
	int fd, list;
	bool has_flushed;
};

/** @start is in nanoseconds since 1970. */
struct open_piece *piece_begin(struct piece_maker *maker, int64_t start, GError **error);

/** As container_writer_add_file(), but a file that is known and unchanged is not read again. */
uint32_t piece_add_file(struct open_piece *piece, struct profile *profile, int fd, GError **error);

/** Has what was written so far put on the disk, and does not wait for that. */
void piece_note_flush(struct open_piece *piece);

/** Packs the piece if its writer was @finished, and frees both. */
void piece_end(struct open_piece *piece, bool finished);
