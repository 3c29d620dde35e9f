// Follows a jitdump as it grows: timed records of compiled code, its moves, lines and rules.
#pragma once

#include "capture/runtimes/jit/functions.h"

#define LIMIT_JITDUMP_LINES_SIZE (16 * MIB) // the record of one function's lines
#define LIMIT_JITDUMP_CODE_SIZE (256 * KIB) // one function's instructions, and its rules

struct jitdump;

/** Takes over @fd. Unless @is_timed, every record has the time 0. */
struct jitdump *jitdump_new(int fd, bool is_timed);
void jitdump_free(struct jitdump *dump);

bool jitdump_is_timed(const struct jitdump *dump);

/** Notices what has been written since the last call. */
void jitdump_poll(struct jitdump *dump);

/** Gives the time of the next record, if it is whole. */
bool jitdump_peek(struct jitdump *dump, uint64_t *time);

/** Applies the record that jitdump_peek() has found. */
void jitdump_apply(struct jitdump *dump, struct jit_functions *functions);

/** Returns the bytes, or none if they are not all there. */
GBytes *jitdump_read(const struct jitdump *dump, struct jit_extent extent);

/** After a failed peek: whether the file stops in mid-record, as when its writer buffers it. */
bool jitdump_is_behind(const struct jitdump *dump);
