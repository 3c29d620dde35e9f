#include "formats/in/common/line_reader.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

// Not through iconv, whose converters a static program cannot load.
static GBytes *without_utf16(GBytes *bytes)
{
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);
	bool is_utf16 = size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2));
	if (!is_utf16)
		return g_bytes_ref(bytes);
	size_t count = size / 2 - 1, high = data[0] == '\xff';
	g_autofree gunichar2 *units = g_new(gunichar2, count + 1);
	const uint8_t *pair = (const uint8_t *)data + 2;
	for (size_t i = 0; i < count; i++, pair += 2)
		units[i] = pair[high] << 8 | pair[!high];
	// GLib stops at a zero, which must stay the sign of damage that it is in any other text.
	GString *text = g_string_new(NULL);
	for (glong done = 0, read = 0, written; done < (glong)count; done += read + 1) {
		g_autofree char *part =
			g_utf16_to_utf8(units + done, (glong)count - done, &read, &written, NULL);
		if (!part) {
			g_string_free(text, true);
			return g_bytes_ref(bytes);
		}
		g_string_append_len(text, part, written + (done + read < (glong)count));
	}
	return g_string_free_to_bytes(text);
}

void line_reader_open(struct line_reader *lines, GBytes *bytes, bool cut)
{
	size_t size;
	*lines = (struct line_reader){ .bytes = without_utf16(bytes), .cut = cut };
	lines->start = g_bytes_get_data(lines->bytes, &size) ?: "";
	lines->end = lines->start + size;
	lines->line_end = memchr(lines->start, '\n', size) ? '\n' : '\r';
	lines->copy = g_string_new(NULL);
	// A crash can leave a file whose last blocks were never written.
	while (lines->end > lines->start && !lines->end[-1]) {
		lines->end--;
		lines->cut = true;
	}
	line_reader_rewind(lines);
}

struct line_reader line_reader_of_head(const struct input *input)
{
	g_autoptr(GBytes) head = g_bytes_new_static(input->head, input->head_size);
	struct line_reader lines;
	line_reader_open(&lines, head, false);
	return lines;
}

void line_reader_clear(struct line_reader *lines)
{
	g_clear_pointer(&lines->bytes, g_bytes_unref);
	if (lines->copy)
		g_string_free(g_steal_pointer(&lines->copy), true);
}

void line_reader_rewind(struct line_reader *lines)
{
	lines->at = lines->start;
	lines->number = 0;
	lines->fault = NULL;
}

bool line_reader_next(struct line_reader *lines)
{
	lines->after_blank = false;
	while (lines->at < lines->end) {
		const char *text = lines->at;
		const char *stop = memchr(text, lines->line_end, lines->end - text);
		size_t size = (stop ?: lines->end) - text;
		lines->at = stop ? stop + 1 : lines->end;
		lines->number++;
		if (!stop && lines->cut)
			return false;
		// Files that were joined have a mark in the middle too.
		if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
			text += 3;
			size -= 3;
		}
		while (size && g_ascii_isspace(text[size - 1]))
			size--;
		if (!size) {
			lines->after_blank = true;
			continue;
		}
		if (size > LIMIT_LINE_LENGTH)
			lines->fault = "it is longer than the limit of 64 MiB";
		else if (memchr(text, 0, size))
			lines->fault = "it holds a NUL byte, so it is not text";
		if (lines->fault)
			return false;
		lines->line =
			g_string_append_len(g_string_truncate(lines->copy, 0), text, size)->str;
		lines->unterminated = !stop;
		return true;
	}
	return false;
}

bool line_reader_each(struct line_reader *lines, line_fn take, void *user, GError **error)
{
	g_autoptr(GError) cause = NULL;
	while (line_reader_next(lines) && take(user, lines->line, &cause))
		continue;
	if (lines->fault)
		fail(&cause, ERROR_INVALID, "%s", lines->fault);
	else if (!cause)
		return true;
	else if (lines->unterminated && cause->code == ERROR_INVALID)
		return lines->cut = true;
	g_propagate_prefixed_error(error, g_steal_pointer(&cause), "line %" PRIu64 ": ",
				   lines->number);
	return false;
}

bool scan_prefix(char **at, const char *prefix)
{
	size_t size = strlen(prefix);
	if (strncmp(*at, prefix, size) != 0)
		return false;
	*at += size;
	return true;
}

bool scan_key(char **at, const char *key)
{
	char *rest = *at;
	if (!scan_prefix(&rest, key) || *rest == ':' || strchr(rest, ';'))
		return false;
	*at = rest;
	return true;
}

bool scan_digits(char **at, unsigned base, uint64_t *number)
{
	char *end = *at;
	uint64_t value = 0;
	for (; base == 16 ? g_ascii_isxdigit(*end) : g_ascii_isdigit(*end); end++) {
		unsigned digit = *end <= '9' ? *end - '0' : (*end | 0x20) - 'a' + 10;
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	if (end == *at)
		return false;
	*at = end;
	*number = value;
	return true;
}

bool scan_count(char **at, int64_t *count)
{
	char *end = *at;
	uint64_t value;
	if (!scan_digits(&end, 10, &value) || value > INT64_MAX)
		return false;
	*at = end;
	*count = value;
	return true;
}

bool parse_count(char *text, int64_t *count)
{
	text = skip_spaces(text);
	return scan_count(&text, count) && !*skip_spaces(text);
}

uint32_t split_line_number(char *place)
{
	char *colon = strrchr(place, ':');
	int64_t line;
	if (!colon || !parse_count(colon + 1, &line) || line > UINT32_MAX)
		return 0;
	*colon = '\0';
	return line;
}
