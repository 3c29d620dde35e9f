// A profile in memory, and the builder that fills it. The recorder and the importers add to one,
// the container saves and loads one, and analysis reads one. Loading several archives into the
// same profile merges them, because equal rows get equal ids. Not safe to share between threads.
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "archive/model/rows.h"
#include "archive/model/sample_log.h"
#include "base/table.h"

/** Every table: its constant, its row type, and whether equal rows are one. Referents first. */
#define PROFILE_TABLES(X)                                                                          \
	X(LABEL, label, true)                                                                      \
	X(SOURCE, source, true)                                                                    \
	X(SPAN, span, true)                                                                        \
	X(REMARK, remark, true)                                                                    \
	X(SERIES, series, true)                                                                    \
	X(OBJECT, object, true)                                                                    \
	X(LOAD_SEGMENT, load_segment, true)                                                        \
	X(VERDICT, verdict, true)                                                                  \
	X(BLOB, blob, true)                                                                        \
	X(LINK, link, true)                                                                        \
	X(CHECKSUM, checksum, true)                                                                \
	X(SYMBOL, symbol, true)                                                                    \
	X(FUNCTION, function, true)                                                                \
	X(LOCATION, location, true)                                                                \
	X(FRAME, frame, true)                                                                      \
	X(STACK, stack, true)                                                                      \
	X(PROCESS, process, true)                                                                  \
	X(THREAD, thread, true)                                                                    \
	X(ARC, arc, false)                                                                         \
	X(COUNTER, counter, false)                                                                 \
	X(GAP, gap, false)                                                                         \
	X(AUDIT, audit, false)

enum table_id {
#define X(NAME, type, interned) TABLE_##NAME,
	PROFILE_TABLES(X)
#undef X
	NR_TABLES
};

struct profile {
	struct table tables[NR_TABLES];
	GPtrArray *strings; // by id
	struct sample_log samples;
	bool incomplete; // an input was cut or damaged, so something may be absent

	// Private.
	const struct profile *base; // or NULL: see profile_overlay()
	GStringChunk *string_bytes;
	GHashTable *string_ids;
	size_t string_size;
	double rows_magnitude; // archive/model/sum_limit.c: at least the sum of the amounts in arcs
			       // and gaps
	GHashTable *contents;  // archive/model/blobs.c: blob id to where its bytes are
};

struct profile *profile_new(void);

/**
 * Returns a profile that starts with all of @base, under the same ids, and keeps to itself the
 * rows, strings and samples that are added. It takes no more files. @base must outlive it,
 * unchanged.
 */
struct profile *profile_overlay(const struct profile *base);

void profile_free(struct profile *profile);
typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/** Returns the id of @bytes, cut to LIMIT_NAME_LENGTH. NULL and "" are id 0. */
uint32_t profile_add_string(struct profile *profile, const char *bytes);

/** Likewise for at most @size bytes, which need no NUL after them. */
uint32_t profile_add_string_len(struct profile *profile, const char *bytes, size_t size);

/** The raw bytes, "" for id 0. They last as long as the profile. See base/text.h before showing. */
static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
	return g_ptr_array_index(profile->strings, id);
}

/** One more than the highest id in a table. */
static inline uint32_t profile_len(const struct profile *profile, enum table_id table)
{
	return profile->tables[table].len;
}

#define profile_for_each(profile, table, id)                                                       \
	for (uint32_t id = 1; (id) < profile_len(profile, table); (id)++)

/** Adds a row to any table, and returns its id. */
uint32_t profile_add_row(struct profile *profile, enum table_id table, const void *row);

// For each table, for example:
//   uint32_t profile_add_frame(struct profile *, const struct frame *);
//   const struct frame *profile_frame(const struct profile *, uint32_t id);
// The ids in a new row must exist. A row's address holds until its table grows.
#define X(NAME, type, interned)                                                                    \
	static inline uint32_t profile_add_##type(struct profile *profile, const struct type *row) \
	{                                                                                          \
		return profile_add_row(profile, TABLE_##NAME, row);                                \
	}                                                                                          \
	static inline const struct type *profile_##type(const struct profile *profile,             \
							uint32_t id)                               \
	{                                                                                          \
		return (const struct type *)profile->tables[TABLE_##NAME].rows + id;               \
	}
PROFILE_TABLES(X)
#undef X

/** Returns the stack that is @parent with a call to @frame. Callers keep to LIMIT_STACK_DEPTH. */
static inline uint32_t profile_push_frame(struct profile *profile, uint32_t parent, uint32_t frame)
{
	return table_intern(&profile->tables[TABLE_STACK], &(struct stack){ parent, frame });
}

/** Returns the frame that has no address, only @location. */
static inline uint32_t profile_add_named_frame(struct profile *profile, struct location location)
{
	return profile_add_frame(
		profile, &(struct frame){ .kind = FRAME_NAMED,
					  .location = profile_add_location(profile, &location) });
}

/** Likewise for one that has only a @name. */
static inline uint32_t profile_add_marker(struct profile *profile, const char *name)
{
	struct function function = { profile_add_string(profile, name) };
	return profile_add_named_frame(
		profile, (struct location){ profile_add_function(profile, &function) });
}

/** Adds a caveat about @source, unless it has that one. */
static inline void profile_remark_on(struct profile *profile, uint32_t source, const char *text)
{
	profile_add_remark(profile, &(struct remark){ source, profile_add_string(profile, text) });
}

/** Returns the set that is @labels with one more. It hides an earlier label of the same key. */
uint32_t profile_push_label(struct profile *profile, uint32_t labels, const char *key,
			    const char *value);

/** The value of @key in @labels, or NULL. */
const char *profile_find_label(const struct profile *profile, uint32_t labels, const char *key);

void profile_add_sample(struct profile *profile, const struct sample *sample);

/** How many samples, arcs, counters, gaps and audits a profile had: all that adds up. */
struct profile_mark {
	struct sample_log samples;
	uint32_t lens[NR_TABLES];
};

struct profile_mark profile_mark(const struct profile *profile);

/** Forgets what adds up and came after @mark, so that a faulty input leaves no costs behind. */
void profile_rewind(struct profile *profile, const struct profile_mark *mark);

/** About how many bytes the profile holds, for deciding when to start a fresh one. */
size_t profile_memory(const struct profile *profile);
