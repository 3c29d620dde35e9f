#include "cli/common/counting.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/text.h"
#include "cli/common/output.h"

unsigned count_nr_targets(const struct counting_options *options)
{
	const struct target_options *target = &options->target;
	return !!target->command + !!target->nr_pids + !!options->nr_tids + !!target->cgroup +
	       target->all;
}

char *count_describe_target(const struct counting_options *options)
{
	const struct target_options *target = &options->target;
	g_autoptr(GString) text = g_string_new(target->command ? target->command[0] : NULL);
	for (unsigned i = 0; i < target->nr_pids; i++)
		g_string_append_printf(text, "%s%d", i ? "," : "pid ", target->pids[i]);
	for (unsigned i = 0; i < options->nr_tids; i++)
		g_string_append_printf(text, "%s%d", i ? "," : "thread ", options->tids[i]);
	if (target->cgroup)
		g_string_append_printf(text, "cgroup %s", target->cgroup);
	if (target->cpus)
		g_string_append_printf(text, "%sCPUs %s", target->all ? "" : " on ", target->cpus);
	else if (target->all)
		g_string_append(text, "the whole system");
	return text_clean(text->str);
}

char *count_group_digits(double value, int decimals)
{
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%.*f", decimals, value);
	for (ssize_t at = (ssize_t)strspn(text->str, "0123456789") - 3; at > 0; at -= 3)
		g_string_insert_c(text, at, ',');
	return g_string_free(text, false);
}

FILE *count_output_open(const char *path, GError **error)
{
	if (!path || g_str_equal(path, "-"))
		return stdout;
	if (!output_check_path(path, error))
		return NULL;
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	if (out)
		fd_steal(&fd);
	else
		fail_errno(error, "cannot write %s", path);
	return out;
}

bool count_output_flush(FILE *out, GError **error)
{
	if (fflush(out) != 0 || ferror(out))
		return fail_errno(error, "cannot write the counts");
	// EINVAL: it is a pipe or a device.
	return out == stdout || ftruncate(fileno(out), ftello(out)) == 0 || errno == EINVAL ||
	       fail_errno(error, "cannot write the counts");
}

void count_output_close(FILE *out)
{
	if (out != stdout)
		fclose(out);
}
