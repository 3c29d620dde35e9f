#include "base/os/path.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_LINKS 8

bool path_stays_below(const char *path, const char *folder)
{
	g_autofree char *real = realpath(path, NULL), *top = realpath(folder, NULL);
	if (!real || !top || !g_str_has_prefix(real, top))
		return false;
	char next = real[strlen(top)];
	return !next || next == '/' || g_str_equal(top, "/");
}

bool path_is_real(const char *path)
{
	g_autofree char *real = realpath(path, NULL);
	return real && g_str_equal(real, path);
}

static int descriptor_named(const char *name)
{
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };
	guint64 fd;
	for (unsigned i = 0; i < G_N_ELEMENTS(folders); i++)
		if (g_str_has_prefix(name, folders[i]) &&
		    g_ascii_string_to_unsigned(name + strlen(folders[i]), 10, 0, G_MAXINT, &fd,
					       NULL))
			return (int)fd;
	if (g_str_equal(name, "/dev/stderr"))
		return STDERR_FILENO;
	return g_str_equal(name, "-") || g_str_equal(name, "/dev/stdout") ? STDOUT_FILENO : -1;
}

int path_descriptor(const char *path)
{
	g_autofree char *name = g_strdup(path);
	for (unsigned i = 0; i < MAX_LINKS; i++) {
		int fd = descriptor_named(name);
		g_autofree char *target = fd < 0 ? g_file_read_link(name, NULL) : NULL;
		if (!target)
			return fd;
		g_autofree char *link = g_canonicalize_filename(name, NULL);
		g_autofree char *folder = g_path_get_dirname(link);
		g_free(name);
		name = g_canonicalize_filename(target, folder);
	}
	return -1;
}

bool path_is_standard_output(const char *path)
{
	return path_descriptor(path) == STDOUT_FILENO;
}

int path_open_descriptor(const char *path)
{
	// Linux would open the file anew, with a position of its own, and a socket not at all. But
	// WebAssembly has none of the shell's other descriptors to duplicate.
	int fd = path_descriptor(path);
	return fd <= STDERR_FILENO ? fcntl(fd, F_DUPFD_CLOEXEC, 3)
				   : open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
}
