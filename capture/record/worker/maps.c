#include "capture/record/worker/maps.h"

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
static bool parse_line(char *at, struct mapping *mapping)
{
	uint64_t end;
	uint64_t major;
	uint64_t minor;
	if (!read_field(&at, 16, '-', &mapping->start) || !read_field(&at, 16, ' ', &end) ||
	    end <= mapping->start || strcspn(at, " ") != PERMISSIONS_LENGTH || at[2] != 'x')
		return false;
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

void maps_for_each(char *text, int32_t pid, void (*take)(const struct mapping *, void *user),
		   void *user)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		struct mapping mapping = { .pid = pid, .tid = pid };
		if (parse_line(line, &mapping))
			take(&mapping, user);
	}
}
