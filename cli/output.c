#include "cli/output.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "cli/progress.h"

#define DEFAULT_WIDTH 80

static const char *volatile unfinished_path;

static void remove_unfinished(int number)
{
	if (unfinished_path)
		unlink(unfinished_path);
	(void)raise(number);
}

static void remove_on_signal(const char *path)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGXFSZ };
	unfinished_path = path;
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
		struct sigaction old;
		struct sigaction new = { .sa_handler = remove_unfinished,
					 .sa_flags = SA_RESETHAND };
		if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(signals[i], &new, NULL);
	}
}

static void measure_terminal(struct output *output, int fd)
{
	if (!isatty(fd))
		return;
	struct winsize size;
	output->width =
		ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : DEFAULT_WIDTH;
	output->colour = !g_getenv("NO_COLOR") && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static ssize_t write_after_progress(void *unused, const char *data, size_t size)
{
	progress_set_activity(NULL);
	return fd_write_all(STDOUT_FILENO, data, size) ? (ssize_t)size : 0;
}

// What goes to a terminal, or through a pipe to a pager, ends the progress with its first byte.
static FILE *open_standard_output(void)
{
	struct stat status;
	bool may_be_shown =
		isatty(STDOUT_FILENO) || (fstat(STDOUT_FILENO, &status) == 0 &&
					  (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)));
	return may_be_shown && isatty(STDERR_FILENO)
		       ? fopencookie(NULL, "w",
				     (cookie_io_functions_t){ .write = write_after_progress })
		       : stdout;
}

bool output_open(struct output *output, const char *path, GError **error)
{
	if (path && !*path)
		return fail(error, ERROR_INVALID, "the name after -o is empty");
	struct stat status;
	bool exists = path && lstat(path, &status) == 0;
	if (exists && status.st_size && g_str_has_suffix(path, ".opar"))
		return fail(error, ERROR_USAGE,
			    "-o would overwrite the archive %s; to read it, name it without -o",
			    path);
	if (!path || g_str_equal(path, "-")) {
		output->file = open_standard_output();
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
	if (output->scratch_path)
		remove_on_signal(output->scratch_path);
	// Writers make millions of small writes, from one thread.
	static char buffers[2][64 * KIB];
	setvbuf(output->file, buffers[output->file == stdout], _IOFBF, sizeof(*buffers));
	__fsetlocking(output->file, FSETLOCKING_BYCALLER);
	measure_terminal(output, output->path ? fileno(output->file) : STDOUT_FILENO);
	if (output->path && output->width)
		progress_set_activity(NULL);
	return true;
}

static void forget_scratch(struct output *output)
{
	unfinished_path = NULL;
	g_clear_pointer(&output->scratch_path, g_free);
}

bool output_finish(struct output *output, GError **error)
{
	FILE *file = g_steal_pointer(&output->file);
	bool written = fflush(file) == 0 && !ferror(file);
	if (file != stdout && fclose(file) != 0)
		written = false;
	if (!written || (output->scratch_path && rename(output->scratch_path, output->path) != 0))
		return fail_errno(error, "cannot write %s", output->path ?: "to standard output");
	forget_scratch(output);
	return true;
}

void output_clear(struct output *output)
{
	if (output->file && output->file != stdout)
		fclose(output->file);
	if (output->scratch_path)
		unlink(output->scratch_path);
	forget_scratch(output);
	g_free(output->path);
	*output = (struct output){ 0 };
}
