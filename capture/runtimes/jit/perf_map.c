#include "capture/runtimes/jit/perf_map.h"

#include <string.h>

#include "archive/model/alternatives.h"
#include "base/os/file.h"

#define BUFFER_SIZE (2 * LIMIT_JIT_NAME)

static bool parse_hex(char **at, uint64_t *value)
{
	char *start = *at;
	*value = g_ascii_strtoull(start, at, 16);
	return *at != start && g_ascii_isspace(**at);
}

/**
 * HotSpot, known by its padded numbers, lists only the code of one moment. Before and after that,
 * other code may have had the same addresses, unless this was made at the start and stays.
 */
static bool may_have_rivals(const char *size, const char *name)
{
	return g_str_has_prefix(size, " 0x00") && !g_str_equal(name, "Interpreter") &&
	       !g_str_has_prefix(name, "StubRoutines");
}

static void parse_line(char *line, struct jit_functions *functions)
{
	uint64_t address;
	struct jit_function function = { 0 };
	if (!parse_hex(&line, &address))
		return;
	const char *size = line;
	if (!parse_hex(&line, &function.size) || !*g_strstrip(line))
		return;
	g_autofree char *doubted =
		may_have_rivals(size, line) ? g_strconcat(line, NAME_OTHERS, NULL) : NULL;
	function.name = doubted ?: line;
	jit_functions_add(functions, address, function);
}

static bool is_rewritten(const struct perf_map *map, int fd)
{
	char now[sizeof(map->tail)];
	ssize_t size = fd_read_at(fd, now, map->tail_size, map->position - map->tail_size);
	return size != (ssize_t)map->tail_size || memcmp(now, map->tail, size) != 0;
}

static void consume(struct perf_map *map, char *text, size_t size, struct jit_functions *functions)
{
	map->position += size;
	map->tail_size = MIN(size, sizeof(map->tail));
	memcpy(map->tail, text + size - map->tail_size, map->tail_size);
	for (char *line = text, *end; line < text + size; line = end + 1) {
		end = memchr(line, '\n', text + size - line) ?: text + size;
		*end = '\0';
		parse_line(line, functions);
	}
}

void perf_map_read(struct perf_map *map, int fd, bool is_final, struct jit_functions *functions)
{
	// A JVM writes its whole map afresh each time that it is asked to.
	if (is_rewritten(map, fd))
		*map = (struct perf_map){ 0 };

	g_autofree char *text = g_malloc(BUFFER_SIZE + 1);
	ssize_t size;
	while ((size = fd_read_at(fd, text, BUFFER_SIZE, map->position)) > 0) {
		const char *newline = memrchr(text, '\n', size);
		if (newline)
			size = newline + 1 - text;
		else if (!is_final || size == BUFFER_SIZE)
			break;
		consume(map, text, size, functions);
	}
}
