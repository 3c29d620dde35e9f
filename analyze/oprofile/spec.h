// OProfile's profile specifications: words such as `archive:DIR`, `event:NAME` and `*libc*` that
// say where the samples are and which of them are wanted.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum op_tag {
	TAG_ARCHIVE,
	TAG_SESSION,
	TAG_SESSION_EXCLUDE,
	TAG_IMAGE,
	TAG_LIB_IMAGE,
	TAG_IMAGE_EXCLUDE,
	TAG_EVENT,
	TAG_COUNT,
	TAG_UNIT_MASK,
	TAG_TGID,
	TAG_TID,
	TAG_CPU,
	TAG_BARE, // a word with no tag: an application or an image
	NR_TAGS
};

/** A zeroed specification takes every sample of the current session. */
struct op_spec {
	GPtrArray *values[NR_TAGS]; // of strings; NULL if the tag was not given
};

void op_spec_clear(struct op_spec *spec);

/**
 * Reads `WORDS` into specs[0], or `COMMON { A } { B }` into specs[0] and specs[1]. Returns how many
 * it filled, or 0 with ERROR_USAGE. The caller clears both in either case.
 */
unsigned op_spec_parse(struct op_spec specs[2], char **words, GError **error);

/** The one value of a tag that takes no list, or NULL. */
const char *op_spec_value(const struct op_spec *spec, enum op_tag tag);

/** Whether one of @tag's values is exactly @text. */
bool op_spec_lists(const struct op_spec *spec, enum op_tag tag, const char *text);

/** Whether a numeric @tag admits @number. Only `all` admits a negative, that is unknown, one. */
bool op_spec_takes_number(const struct op_spec *spec, enum op_tag tag, int64_t number);

/** Whether an event is wanted. It may be asked for by its name or by its token. */
bool op_spec_takes_event(const struct op_spec *spec, const char *name, uint64_t count,
			 uint64_t mask);

/** Whether samples in @image are wanted when the application @app ran it. Both are paths. */
bool op_spec_takes_image(const struct op_spec *spec, const char *app, const char *image);

/** Whether a word names @image itself, and not merely an application that ran it. */
bool op_spec_names_image(const struct op_spec *spec, const char *image);

/** Splits at commas, except those after a backslash, and adds the parts that are not empty. */
void op_list_split(GPtrArray **list, const char *text);

/** Whether no tag but @allowed, which may be NR_TAGS, chooses among a session's samples. */
bool op_spec_selects_only_by(const struct op_spec *spec, enum op_tag allowed);
