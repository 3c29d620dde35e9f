// The lines of a text input, however it was saved: with LF, CRLF or CR, with a byte-order mark, or
// as UTF-16. Also the small scanners with which the text formats take a line apart.
#pragma once

#include <string.h>

#include "archive/container/input.h"
#include "base/limits.h"

#define LIMIT_LINE_LENGTH (64 * MIB)

struct line_reader {
	char *line;	   // the current one, without trailing space. The caller may write to it.
	uint64_t number;   // from 1, blank lines included
	bool after_blank;  // a blank line came before this one
	bool unterminated; // this is the last line and has no line end, so it may have been cut
	bool cut;	   // the input is known to break off. Its partial last line is left out.
	const char *start, *end; // all of the text, as UTF-8 or plain bytes

	// Private.
	GBytes *bytes;
	GString *copy;
	const char *at;
	char line_end;
	const char *fault;
};

/** Keeps a reference to @bytes. @cut says that they are known to break off. */
void line_reader_open(struct line_reader *lines, GBytes *bytes, bool cut);

/** Reads input->head alone, for recognizing a format. Its last line may be partial. */
struct line_reader line_reader_of_head(const struct input *input);

void line_reader_clear(struct line_reader *lines);
typedef struct line_reader LineReader;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LineReader, line_reader_clear)

void line_reader_rewind(struct line_reader *lines);

/** Whether @text stands anywhere in the input. */
static inline bool line_reader_holds(const struct line_reader *lines, const char *text)
{
	return memmem(lines->start, lines->end - lines->start, text, strlen(text));
}

/** Steps to the next line that is not blank. Returns false at the end, or at what is not text. */
bool line_reader_next(struct line_reader *lines);

/** Takes one line. Returns false with @error set to the cause, without the place. */
typedef bool (*line_fn)(void *user, char *line, GError **error);

/**
 * Passes each remaining line to @take, and adds the line's number to an error. If it is an
 * unterminated last line that is invalid, sets lines->cut instead of failing.
 */
bool line_reader_each(struct line_reader *lines, line_fn take, void *user, GError **error);

// Each scanner steps *@at over what it matched. If it returns false, *@at is unchanged.

bool scan_prefix(char **at, const char *prefix);

/** A header's @key, which ends in a colon. A folded stack such as "key::f;g 5" has none. */
bool scan_key(char **at, const char *key);

/** Digits in @base 10 or 16, with no sign or prefix, that fit in 64 bits. */
bool scan_digits(char **at, unsigned base, uint64_t *number);

/** A decimal number that fits in 63 bits. */
bool scan_count(char **at, int64_t *count);

static inline char *skip_spaces(char *at)
{
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

/** Whether @text is one decimal number that fits in 63 bits, spaces aside. */
bool parse_count(char *text, int64_t *count);

/** Cuts the ":12" off "file.c:12" and returns 12. Returns 0 if there is no such ending. */
uint32_t split_line_number(char *place);
