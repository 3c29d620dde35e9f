#include "cli/output.h"

#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define DEFAULT_WIDTH 80

static void measure_terminal(struct output *output)
{
	int fd = fileno(output->file);
	if (!isatty(fd))
		return;
	struct winsize size;
	output->width =
		ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : DEFAULT_WIDTH;
	output->colour = !g_getenv("NO_COLOR") && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

bool output_open(struct output *output, const char *path, GError **error)
{
	struct stat status;
	bool exists = path && lstat(path, &status) == 0;
	if (!path || g_str_equal(path, "-")) {
		output->file = stdout;
	} else if (exists && !S_ISREG(status.st_mode)) {
		output->path = g_strdup(path);
		output->file = fopen(path, "we");
	} else {
		output->path = g_strdup(path);
		output->scratch_path = g_strconcat(path, ".part-XXXXXX", NULL);
		int fd = g_mkstemp_full(output->scratch_path, O_WRONLY | O_CLOEXEC,
					exists ? status.st_mode & 0777 : 0666);
		output->file = fd < 0 ? NULL : fdopen(fd, "w");
	}
	if (!output->file)
		return fail_errno(error, "cannot create %s", path);
	// Writers make millions of small writes, from one thread.
	__fsetlocking(output->file, FSETLOCKING_BYCALLER);
	measure_terminal(output);
	return true;
}

bool output_finish(struct output *output, GError **error)
{
	FILE *file = g_steal_pointer(&output->file);
	bool written = fflush(file) == 0 && !ferror(file);
	if (file != stdout && fclose(file) != 0)
		written = false;
	if (!written || (output->scratch_path && rename(output->scratch_path, output->path) != 0))
		return fail_errno(error, "cannot write %s", output->path ?: "to standard output");
	g_clear_pointer(&output->scratch_path, g_free);
	return true;
}

void output_clear(struct output *output)
{
	if (output->file && output->file != stdout)
		fclose(output->file);
	if (output->scratch_path)
		unlink(output->scratch_path);
	g_free(output->scratch_path);
	g_free(output->path);
	*output = (struct output){ 0 };
}
