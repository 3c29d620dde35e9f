#include "capture/runtimes/python/makefile.h"

#include <stdbool.h>
#include <string.h>

#define MOST_GOALS 64
#define MOST_VALUE_SIZE 256

/** If **@at is this option, returns its value and passes over that. */
static const char *take_option(char *const **at, const char *brief, const char *lengthy)
{
	const char *word = **at;
	if (g_str_has_prefix(word, lengthy))
		return word + strlen(lengthy);
	if (!g_str_has_prefix(word, brief))
		return NULL;
	return word[strlen(brief)] || !(*at)[1] ? word + strlen(brief) : *++*at;
}

char *makefile_find(char *const *arguments, GPtrArray *goals, char **folder)
{
	static const char *const names[] = { "GNUmakefile", "makefile", "Makefile" };
	const char *place = ".", *file = NULL, *value;
	for (; *arguments; arguments++) {
		if ((value = take_option(&arguments, "-C", "--directory=")))
			place = value;
		else if ((value = take_option(&arguments, "-f", "--file=")))
			file = value;
		else if (**arguments != '-' && !strchr(*arguments, '=') &&
			 (*arguments)[strspn(*arguments, G_CSET_DIGITS)])
			g_ptr_array_add(goals, *arguments);
	}
	*folder = g_canonicalize_filename(place, NULL);
	for (size_t i = 0;; i++) {
		g_autofree char *path = g_canonicalize_filename(file ?: names[i], *folder);
		if (i == G_N_ELEMENTS(names) - 1 || g_file_test(path, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&path);
	}
}

/** Returns the index of the next rule for @goal from @at on, or that of the NULL. */
static size_t find_rule(char *const *lines, size_t at, const char *goal)
{
	for (; lines[at]; at++) {
		const char *line = lines[at];
		size_t end = strcspn(line, ":=#");
		if (*line == '\t' || line[end] != ':' || line[end + strspn(line + end, ":")] == '=')
			continue;
		g_autofree char *head = g_strndup(line, end);
		g_auto(GStrv) targets = g_strsplit_set(head, " \t", 0);
		if (*goal ? g_strv_contains((const char *const *)targets, goal)
			  : *line != '.' && !strchr(head, '%'))
			break;
	}
	return at;
}

/** Returns the plain value of the variable that is called by the @length bytes at @name. */
static const char *find_value(char *const *lines, const char *name, size_t length)
{
	for (; *lines; lines++) {
		if (strncmp(*lines, name, length) != 0)
			continue;
		const char *sign = *lines + length + strspn(*lines + length, " \t:?");
		if (*sign == '=')
			return strchr(sign, '$') || strlen(sign) > MOST_VALUE_SIZE
				       ? NULL
				       : sign + 1 + strspn(sign + 1, " \t");
	}
	return NULL;
}

/** Only a variable that begins the line is expanded, since that is where the program stands. */
static void add_command(GString *commands, char *const *lines, const char *line)
{
	line += strspn(line, "\t @+-");
	size_t end = strcspn(line, ")}");
	if (*line == '$' && line[end] && end > 2) {
		const char *value = find_value(lines, line + 2, end - 2);
		if (value)
			g_string_append(commands, value);
		else
			g_string_append_printf(commands, "${%.*s}", (int)end - 2, line + 2);
		line += end + 1;
	}
	g_string_append_printf(commands, "%s\n", line);
}

static void add_goal(GString *commands, char *const *lines, const char *goal, GPtrArray *pending)
{
	size_t before = commands->len;
	g_autoptr(GString) needs = g_string_new(NULL);
	for (size_t at = 0; lines[at = find_rule(lines, at, goal)];) {
		const char *rest = strchr(lines[at], ':') + 1;
		g_string_append_printf(needs, " %.*s", (int)strcspn(rest, "#;"), rest);
		for (at++; lines[at] && strchr("\t#", *lines[at]); at++)
			if (*lines[at] == '\t')
				add_command(commands, lines, lines[at]);
		if (!*goal)
			break;
	}
	g_auto(GStrv) words = g_strsplit_set(needs->str, " \t", MOST_GOALS);
	for (char **word = words; *word && commands->len == before; word++)
		if (**word)
			g_ptr_array_add(pending, g_strdup(*word));
}

char *makefile_commands(const char *text, const GPtrArray *goals)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
	g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func(g_free);
	for (unsigned i = 0; i < MAX(goals->len, 1); i++)
		g_ptr_array_add(pending, g_strdup(goals->len ? goals->pdata[i] : ""));
	GString *commands = g_string_new(NULL);
	for (unsigned i = 0; i < MIN(pending->len, MOST_GOALS); i++)
		add_goal(commands, lines, pending->pdata[i], pending);
	return g_string_free(commands, false);
}
