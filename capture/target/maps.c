#include "capture/target/maps.h"

#define PERMISSIONS_LENGTH 4 // "r-xp"

/** Reads a number and the @separator after it. */
static bool read_field(char **at, unsigned base, char separator, uint64_t *value)
{
	char *start = *at;
	*value = g_ascii_strtoull(start, at, base);
	return *at != start && **at == separator && (*at)++;
}

/** Newlines are the only bytes that the kernel escapes here. */
static void restore_newlines(char *path)
{
	static const char escape[] = "\\012";
	for (char *at = path; (at = strstr(at, escape)); at++) {
		*at = '\n';
		memmove(at + 1, at + strlen(escape), strlen(at + strlen(escape)) + 1);
	}
}

/** START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_line(char *at, struct maps_line *line)
{
	struct mapping *mapping = &line->mapping;
	uint64_t end;
	uint64_t major;
	uint64_t minor;
	if (!read_field(&at, 16, '-', &mapping->start) || !read_field(&at, 16, ' ', &end) ||
	    end <= mapping->start || strcspn(at, " ") != PERMISSIONS_LENGTH)
		return false;
	line->is_executable = at[2] == 'x';
	at += PERMISSIONS_LENGTH;
	if (!read_field(&at, 16, ' ', &mapping->offset) || !read_field(&at, 16, ':', &major) ||
	    !read_field(&at, 16, ' ', &minor) || !read_field(&at, 10, ' ', &mapping->inode))
		return false;
	at += strspn(at, " ");
	restore_newlines(at);
	mapping->size = end - mapping->start;
	mapping->major = major;
	mapping->minor = minor;
	mapping->path = at;
	mapping->kind = mapping_kind(at);
	return true;
}

GArray *maps_read(char *text, int32_t pid)
{
	GArray *lines = g_array_new(false, false, sizeof(struct maps_line));
	for (char *at; (at = strsep(&text, "\n"));) {
		struct maps_line line = { { .pid = pid, .tid = pid } };
		if (parse_line(at, &line))
			g_array_append_val(lines, line);
	}
	return lines;
}
