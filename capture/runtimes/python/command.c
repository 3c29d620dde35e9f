#include "capture/runtimes/python/command.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/runtimes/python/makefile.h"

#define HEAD_SIZE (256 * KIB) // of a file: all of a script, or a program's exported names
#define MOST_FILES 64
#define MOST_DEPTH 8

struct search {
	unsigned nr_files, depth;
	const char *folder; // of the script that is being read, or NULL
};

static bool search_words(struct search *search, char *const *words);

static bool is_among(const char *word, const char *list)
{
	g_auto(GStrv) words = g_strsplit(list, " ", 0);
	return g_strv_contains((const char *const *)words, word);
}

/** These run the command that follows their own arguments. */
static bool is_wrapper(const char *name)
{
	return is_among(name, "env exec command time nice ionice chrt nohup setsid stdbuf taskset "
			      "numactl timeout flock xargs prlimit setpriv tini dumb-init "
			      "micromamba mamba if then else elif while until do ! {");
}

static bool is_shell(const char *name)
{
	return is_among(name, "sh bash dash ash ksh zsh");
}

/** Also as the value of a variable, and a variable that is named for it. */
static bool names_python(const char *word)
{
	return g_regex_match_simple("(^|[/=]|:-)(python[0-9.]*[dmt]?(-dbg)?|uvx?)}?$|"
				    "^\\${?\\w*(PYTHON|python)\\w*}?$",
				    word, 0, 0);
}

// NOLINTBEGIN(misc-no-recursion): bounded by MOST_DEPTH

static bool search_line(struct search *search, const char *line)
{
	g_auto(GStrv) words = g_regex_split_simple("\\s+", line, 0, 0);
	for (char **word = words; *word; word++)
		if (g_str_has_suffix(*word, "bin/activate"))
			return true;
	return search_words(search, words);
}

/** This is no parser: it only has to find the words that stand where commands do. */
static bool search_shell_text(struct search *search, const char *text)
{
	g_autoptr(GRegex) noise = g_regex_new("(^|(?<=\\s))#.*|\\\\\n|[\"']", G_REGEX_RAW, 0, NULL);
	g_autofree char *bare = g_regex_replace_literal(noise, text, -1, 0, "", 0, NULL);
	g_autofree char *valid = g_utf8_make_valid(bare ?: "", -1);
	g_auto(GStrv) commands = g_strsplit_set(valid, "\n;&|()`", 0);
	for (char **command = commands; *command; command++)
		if (**command && search_line(search, *command))
			return true;
	return false;
}

/** Returns how @path begins, which may be nothing, with a NUL after it. */
static char *read_head(struct search *search, const char *path, size_t *size)
{
	char *head = g_malloc0(HEAD_SIZE + 1);
	*size = 0;
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || ++search->nr_files > MOST_FILES)
		return head;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t result = fd_read_at(fd, head, HEAD_SIZE, 0);
	*size = MAX(result, 0);
	return head;
}

#define HAS_NAME(head, size, name) memmem(head, size, name, sizeof(name) - 1)

/** A program shows what it does by the names that it links to. A tracer cannot be traced. */
static bool search_program(const char *head, size_t size, char *const *arguments)
{
	if (HAS_NAME(head, size, "\0ptrace\0"))
		return false;
	if (HAS_NAME(head, size, "\0Py_BytesMain\0") || HAS_NAME(head, size, "\0libpython3"))
		return true;
	if (!HAS_NAME(head, size, "\0exec") && !HAS_NAME(head, size, "\0posix_spawn"))
		return false;
	for (; arguments && *arguments; arguments++)
		if (g_regex_match_simple("^([^\\s=]*/)?python[0-9.]*( |$)", *arguments, G_REGEX_RAW,
					 0))
			return true;
	return false;
}

/** A file that is run has @arguments. Otherwise a shell reads it, and a #! line does not count. */
static bool search_file(struct search *search, const char *path, char *const *arguments)
{
	size_t size;
	g_autofree char *head = read_head(search, path, &size);
	// What a script passes to a program is too often the name of a package or a folder.
	if (memchr(head, '\0', size))
		return search_program(head, size, search->folder ? NULL : arguments);

	g_autofree char *line = g_utf8_make_valid(head, (gssize)strcspn(head, "\n"));
	if (arguments && g_str_has_prefix(line, "#!") &&
	    !g_regex_match_simple("[/ ](ba|da|a|k|z)?sh\\b", line, 0, 0))
		return search_line(search, line + 2);
	g_autofree char *folder = g_path_get_dirname(path);
	const char *outer = search->folder;
	search->folder = folder;
	bool is_found = search_shell_text(search, head);
	search->folder = outer;
	return is_found;
}

static bool search_shell(struct search *search, char *const *arguments)
{
	for (bool is_text = false; *arguments; arguments++) {
		const char *word = *arguments;
		if (*word == '-' || g_str_equal(word, "pipefail")) {
			is_text |= word[1] != '-' && strchr(word, 'c');
			continue;
		}
		if (!is_text)
			return search_file(search, word, NULL);
		// The further arguments, after a name for the shell, may be the command.
		return search_shell_text(search, word) ||
		       (strstr(word, "$@") && arguments[1] && search_words(search, arguments + 2));
	}
	return false;
}

static bool search_make(struct search *search, char *const *arguments)
{
	g_autoptr(GPtrArray) goals = g_ptr_array_new();
	g_autofree char *folder = NULL;
	g_autofree char *path = makefile_find(arguments, goals, &folder);
	size_t size;
	g_autofree char *text = read_head(search, path, &size);
	g_autofree char *commands = makefile_commands(text, goals);
	const char *outer = search->folder;
	search->folder = folder;
	bool is_found = search_shell_text(search, commands);
	search->folder = outer;
	return is_found;
}

/** In a script, a path that begins with a variable is likely to begin at the script's folder. */
static char *find_program(const struct search *search, const char *word)
{
	char *path = g_find_program_in_path(word);
	if (path || !search->folder || !strchr(word, '/'))
		return path;
	g_autofree char *beside = g_build_filename(search->folder, strchr(word, '/'), NULL);
	return g_find_program_in_path(beside);
}

static bool search_command(struct search *search, char *const *words)
{
	for (bool is_wrapped = false; *words; words++) {
		const char *name = text_base_name(*words);
		if (g_utf8_validate(*words, -1, NULL) && names_python(*words))
			return true;
		is_wrapped |= is_wrapper(name);
		if (!*name || is_wrapper(name) || strchr(*words, '='))
			continue;
		if (is_shell(name) || is_among(*words, ". source"))
			return search_shell(search, words + 1);
		if (is_among(name, "make gmake"))
			return search_make(search, words + 1);
		g_autofree char *path = find_program(search, *words);
		g_autofree char *real = path ? realpath(path, NULL) : NULL;
		if (real)
			return g_str_has_prefix(text_base_name(real), "python3.") ||
			       search_file(search, path, words + 1);
		if (!is_wrapped)
			break;
	}
	return false;
}

static bool search_words(struct search *search, char *const *words)
{
	bool is_found = ++search->depth <= MOST_DEPTH && search_command(search, words);
	search->depth--;
	return is_found;
}

// NOLINTEND(misc-no-recursion)

bool command_runs_python(char *const *words)
{
	return search_words(&(struct search){ 0 }, words);
}
