#include "capture/record/worker/files/class_path.h"

#include <sys/stat.h>

#include "base/os/file.h"
#include "base/text.h"
#include "capture/target/clock.h"

#define MAX_ENTRIES 4096

/** Where a project has its classes, or the folder of its jar, and where it has their sources. */
static const struct {
	const char *built, *sources;
} conventions[] = {
	{ "target/classes", "src/main/java" },
	{ "target/test-classes", "src/test/java" },
	{ "target", "src/main/java" },
	{ "build/classes/java/main", "src/main/java" },
	{ "build/classes/java/test", "src/test/java" },
	{ "build/classes/kotlin/main", "src/main/kotlin" },
	{ "build/libs", "src/main/java" },
	{ "build/classes", "src" },
	{ "classes", "src" },
	{ "build", "src" },
	{ "bin", "src" },
	{ "out", "src" },
};

struct search {
	const struct provider *provider;
	int32_t pid;
	const char *name;
	int64_t started;
};

static int open_path(const struct search *search, const char *path, struct stat *status)
{
	const struct provider *provider = search->provider;
	AUTO_CLOSE int fd = provider->open_source(provider->user, search->pid, path);
	return fd < 0 || fstat(fd, status) ? -1 : fd_steal(&fd);
}

static int open_if_older(const struct search *search, const char *path, const struct stat *built)
{
	struct stat status;
	AUTO_CLOSE int fd = open_path(search, path, &status);
	return fd >= 0 && clock_nanoseconds(built->st_ctim) < search->started &&
			       clock_nanoseconds(status.st_mtim) <=
				       clock_nanoseconds(built->st_mtim)
		       ? fd_steal(&fd)
		       : -1;
}

/** Returns NULL unless @folder is named as a build tool names it. */
static char *conventional_path(const char *folder, const char *name)
{
	size_t length = strlen(folder);
	while (length > 1 && folder[length - 1] == '/')
		length--;
	for (size_t i = 0; i < G_N_ELEMENTS(conventions); i++) {
		size_t size = strlen(conventions[i].built), at = length - size;
		if (size <= length && !memcmp(folder + at, conventions[i].built, size) &&
		    (!at || folder[at - 1] == '/'))
			return g_strdup_printf("%.*s%s/%s", (int)at, folder, conventions[i].sources,
					       name);
	}
	return NULL;
}

static int search_jar(const struct search *search, const char *jar)
{
	g_autofree char *folder = g_path_get_dirname(jar);
	g_autofree char *path = conventional_path(folder, search->name);
	struct stat built;
	AUTO_CLOSE int fd = path ? open_path(search, jar, &built) : -1;
	return fd < 0 ? -1 : open_if_older(search, path, &built);
}

/** Returns whether the class is in @folder, and then sets *@source. */
static bool search_folder(const struct search *search, const char *folder, int *source)
{
	const char *name = search->name, *dot = strrchr(name, '.');
	g_autofree char *class = g_strdup_printf("%s/%.*s.class", folder, (int)(dot - name), name);
	struct stat built;
	AUTO_CLOSE int fd = open_path(search, class, &built);
	if (fd < 0)
		return false;
	g_autofree char *usual = conventional_path(folder, name);
	g_autofree char *beside = g_build_filename(folder, name, NULL);
	*source = usual ? open_if_older(search, usual, &built) : -1;
	if (*source < 0)
		*source = open_if_older(search, beside, &built);
	return true;
}

static int search_entries(const struct search *search, const char *class_path)
{
	g_auto(GStrv) entries = g_strsplit(class_path, ":", MAX_ENTRIES);
	int source = -1;
	for (char **entry = entries; *entry && source < 0; entry++) {
		if (g_str_has_suffix(*entry, ".jar"))
			source = search_jar(search, *entry);
		else if (search_folder(search, **entry ? *entry : ".", &source))
			break;
	}
	return source;
}

/** The launcher compiles such a file itself. */
static int open_program(const struct search *search, const char *path)
{
	struct stat status;
	AUTO_CLOSE int fd = open_path(search, path, &status);
	return fd >= 0 && clock_nanoseconds(status.st_ctim) < search->started ? fd_steal(&fd) : -1;
}

int class_path_open_source(const struct provider *provider, int32_t pid, GBytes *arguments,
			   const char *name, int64_t started)
{
	static const char *const options[] = { "-cp", "-classpath", "--class-path", NULL };
	const struct search search = { provider, pid, name, started };
	size_t size;
	const char *words = g_bytes_get_data(arguments, &size);
	if (!size || !strchr(text_base_name(name), '.') || *name == '/' || strstr(name, ".."))
		return -1;
	const char *class_path = ".";
	// The JVM's own arguments end at the program's name, which follows no option.
	const char *last = words;
	for (const char *word = words + strlen(words) + 1; word < words + size;
	     last = word, word += strlen(word) + 1) {
		if (g_str_equal(last, "-jar"))
			return search_jar(&search, word);
		if (g_strv_contains(options, last))
			class_path = word;
		else if (g_str_has_prefix(word, "--class-path="))
			class_path = strchr(word, '=') + 1;
		else if (g_str_equal(text_base_name(word), text_base_name(name)))
			return open_program(&search, word);
		else if (*word != '-' && (!g_str_has_prefix(last, "--") || strchr(last, '=')))
			break;
	}
	return search_entries(&search, class_path);
}
