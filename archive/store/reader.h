// Reads a store, which may be in use, being copied or read-only. Nothing here writes to it.
#pragma once

#include "archive/container/reader.h"
#include "archive/store/layout.h"

enum piece_state {
	PIECE_FINISHED,	  // its samples will not change
	PIECE_WRITING,	  // a recorder is adding to it
	PIECE_UNFINISHED, // its recorder was killed, or this is a copy that a later one may extend
};

const char *piece_state_name(enum piece_state state);

struct store_piece {
	struct piece_name name;
	enum piece_state state;
	uint64_t size;
};

/** Whether @input is a store, or a piece that lies in its store. */
bool store_recognize(const struct input *input);

/** The pieces that may have samples in @window, of struct store_piece in order of time; or NULL. */
GArray *store_list_pieces(const struct input *input, struct date_range window, GError **error);

/**
 * As container_load(), for the pieces that may have samples in @window, each of them whole. Their
 * files stay in the store for as long as @profile has them. An unfinished piece is no fault. If
 * nothing was recorded in @window, it adds the pieces around it and at the store's ends, which show
 * what there is instead.
 */
bool store_load(struct profile *profile, const struct input *input, struct date_range window,
		struct container_summary *summary, struct feedback *feedback, GError **error);

/** The same for one piece. Fails with ERROR_NOT_FOUND if it has expired. */
bool store_load_piece(struct profile *profile, const struct input *input,
		      const struct piece_name *name, struct feedback *feedback, GError **error);

/** Checks a piece at a time, and each file once. */
bool store_verify(const struct input *input, struct container_summary *summary,
		  struct feedback *feedback, GError **error);

/** Loads the piece @fd without its files. Fails unless all of it was understood. */
bool piece_load_rows(struct profile *profile, int fd, GError **error);
