// Names come from targets and strangers as arbitrary bytes. They become text here.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * Returns @bytes as clean text, which the caller frees: valid UTF-8 that is legal in XML and safe
 * on a terminal. Every other byte, newlines and tabs included, is spelt `\xNN`.
 */
char *text_clean(const char *bytes);

/** Whether text_clean() would change nothing. */
bool text_is_clean(const char *bytes);

#define HEX_DIGITS "0123456789abcdef"

/** Whether @text has nothing but those. */
bool text_is_hex(const char *text);

/** Returns @bytes as lower-case hex digits, which the caller frees. */
char *text_hex(const void *bytes, size_t size);

/** The part of @path after its last slash. */
const char *text_base_name(const char *path);

/** Returns @text with what may not stand in an XML name replaced. The caller frees it. */
char *text_token(const char *text);

/** Whether all of @text, which may be NULL, is a decimal or 0x number up to @most. */
bool text_parse_number(const char *text, uint64_t most, uint64_t *number);

/** The number that follows the first @key in @text; 0 if there is none, or @text is NULL. */
uint64_t text_number_after(const char *text, const char *key, unsigned base);

/** In a function whose last parameters are @format and `...`: their text, which it frees. */
#define TEXT_OF_ARGUMENTS(format)                                                                  \
	({                                                                                         \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		char *formatted = g_strdup_vprintf(format, arguments);                             \
		va_end(arguments);                                                                 \
		formatted;                                                                         \
	})
