#include "cli/common/output.h"

#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/container/reader.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "cli/common/progress.h"

#define DEFAULT_WIDTH 80

static void measure_terminal(struct output_file *output, int fd)
{
	if (!isatty(fd))
		return;
	struct winsize size;
	output->style.width =
		ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : DEFAULT_WIDTH;
	output->style.colour = !g_getenv("NO_COLOR") && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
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

static bool is_archive(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return false;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct input input = { 0 };
	ssize_t size = fd < 0 ? 0 : fd_read_at(fd, input.head, INPUT_HEAD_SIZE, 0);
	input.head_size = MAX(size, 0);
	return g_str_has_suffix(path, ".opar") || container_recognize(&input) ||
	       input_bytes_begin_archive(input.head, input.head_size);
}

bool output_is_same_file(const char *a, const char *b)
{
	struct stat left, right;
	return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
	       left.st_ino == right.st_ino;
}

/** A report must not replace an archive. */
static bool check_path(const char *path, GError **error)
{
	if (!path || g_str_equal(path, "-"))
		return true;
	if (!*path)
		return fail(error, ERROR_INVALID, "the name after -o is empty");
	return !is_archive(path) ||
	       fail(error, ERROR_USAGE,
		    "the output would overwrite the archive %s; to read it, name it without -o",
		    path);
}

static bool open_output(struct output_file *output, const char *path, bool in_place, GError **error)
{
	if (!check_path(path, error))
		return false;
	struct stat status;
	bool exists = path && lstat(path, &status) == 0;
	if (!path || path_is_standard_output(path)) {
		output->file = open_standard_output();
	} else {
		output->path = g_strdup(path);
		int fd;
		if (path_descriptor(path) >= 0) {
			fd = path_open_descriptor(path);
		} else if (in_place || (exists && !S_ISREG(status.st_mode))) {
			fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
			output->has_old_end =
				fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
		} else {
			draft_name(&output->draft, path);
			draft_remove_on_signal(&output->draft);
			fd = draft_open(&output->draft, exists ? status.st_mode & 0777 : 0666);
		}
		output->file = fd < 0 ? NULL : fdopen(fd, "w");
	}
	if (!output->file)
		return fail_errno(error, "cannot create %s", path);
	// Writers make millions of small writes, from one thread.
	static char buffers[2][64 * KIB];
	setvbuf(output->file, buffers[output->file == stdout], _IOFBF, sizeof(*buffers));
	__fsetlocking(output->file, FSETLOCKING_BYCALLER);
	measure_terminal(output, output->path ? fileno(output->file) : STDOUT_FILENO);
	if (output->path && output->style.width)
		progress_set_activity(NULL);
	return true;
}

bool output_open(struct output_file *output, const char *path, GError **error)
{
	return open_output(output, path, false, error);
}

bool output_open_in_place(struct output_file *output, const char *path, GError **error)
{
	return open_output(output, path, true, error);
}

static bool fail_to_write(const struct output_file *output, GError **error)
{
	return fail_errno(error, "cannot write %s", output->path ?: "to standard output");
}

bool output_flush(struct output_file *output, GError **error)
{
	FILE *file = output->file;
	if (fflush(file) || ferror(file) ||
	    (output->has_old_end && ftruncate(fileno(file), ftello(file))))
		return fail_to_write(output, error);
	return true;
}

bool output_finish(struct output_file *output, GError **error)
{
	if (!output_flush(output, error))
		return false;
	FILE *file = g_steal_pointer(&output->file);
	if (file != stdout && fclose(file) != 0)
		return fail_to_write(output, error);
	// A recorder may have taken the name meanwhile.
	return !output->draft.path ||
	       (check_path(output->path, error) &&
		(draft_replace(&output->draft, NULL) || fail_to_write(output, error)));
}

void output_clear(struct output_file *output)
{
	if (output->file && output->file != stdout)
		fclose(output->file);
	draft_clear(&output->draft);
	g_free(output->path);
	*output = (struct output_file){ 0 };
}
