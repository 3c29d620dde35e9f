// Answers the questions of ask.py, one a line.
#include <stdio.h>

#include "capture/runtimes/python/lines.h"
#include "capture/runtimes/python/outline.h"

static int32_t number(const char *text)
{
	return (int32_t)g_ascii_strtoll(text, NULL, 10);
}

static void answer_line(char **words)
{
	char *table = words[3];
	size_t size = strlen(table) / 2;
	for (size_t i = 0; i < size; i++)
		table[i] = (char)(g_ascii_xdigit_value(table[2 * i]) << 4 |
				  g_ascii_xdigit_value(table[2 * i + 1]));
	printf("%u\n", python_line(number(words[0]), cursor_over(table, size), number(words[1]),
				   number(words[2]), true));
}

static void answer_name(char **words)
{
	static char *path;
	static struct outline *outline;
	if (g_strcmp0(path, words[2]) != 0) {
		g_autofree char *text = NULL;
		size_t size = 0;
		g_file_get_contents(words[2], &text, &size, NULL);
		g_free(path);
		outline_free(outline);
		path = g_strdup(words[2]);
		outline = outline_new(text, size);
	}
	g_autoptr(GString) name = g_string_new(words[1]);
	outline_qualify(outline, name, number(words[0]));
	puts(name->str);
}

int main(void)
{
	g_autofree char *line = NULL;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
		bool is_line = g_str_has_prefix(line, "line");
		g_auto(GStrv) words =
			g_strsplit(g_strdelimit(line, "\n", '\0'), " ", is_line ? 5 : 4);
		(is_line ? answer_line : answer_name)(words + 1);
	}
	return 0;
}
