#include "capture/samplers/heap/preloader.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "capture/convert/heap.h"
#include "capture/record/privileges.h"
#include "capture/record/supervisor/routes.h"
#include "capture/samplers/heap/survey.h"

#define FIRST_LINE_SIZE 256 // of a script, that the kernel reads
#define MOST_INTERPRETERS 5
#define LAST_LOADS_SECONDS 1

static const uint8_t image[] = {
#ifdef WITHOUT_LIBRARY
	0
#else
#include "heap_library.inc"
#endif
};

/** The interpreter that the script @fd names, or NULL. */
static char *interpreter_of(int fd)
{
	char line[FIRST_LINE_SIZE + 1] = "";
	if (fd_read_at(fd, line, FIRST_LINE_SIZE, 0) < 0 || !g_str_has_prefix(line, "#!"))
		return NULL;
	const char *start = line + 2 + strspn(line + 2, " \t");
	return g_strndup(start, strcspn(start, " \t\n"));
}

static bool check_command(const char *command, struct feedback *feedback, GError **error)
{
	static const char attach[] =
		"start it, and attach with `opar record --heap -p PID` as root";
	g_autofree char *path = g_find_program_in_path(command);
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	for (unsigned depth = 0; depth < MOST_INTERPRETERS; depth++) {
		char *interpreter = interpreter_of(fd);
		if (!interpreter)
			break;
		g_free(path);
		command = path = interpreter;
		fd_clear(&fd);
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	}
	struct heap_survey survey = heap_survey_file(fd, feedback);
	if (sizeof(image) == 1 || (survey.is_elf && !survey.is_native))
		return fail(error, ERROR_UNSUPPORTED,
			    "--heap needs a 64-bit program, and an opar for its x86-64 or arm64");
	if (survey.is_static && survey.nr_entries)
		return fail(error, ERROR_UNSUPPORTED,
			    "%s is linked statically, so nothing can be preloaded into it; %s",
			    command, attach);
	if (survey.is_static)
		return fail(
			error, ERROR_UNSUPPORTED,
			"%s is linked statically and has no symbol malloc, so --heap cannot see "
			"its allocations",
			command);
	if (survey.has_sanitizer)
		return fail(error, ERROR_UNSUPPORTED,
			    "%s uses a sanitizer, which lets nothing be preloaded; build it "
			    "without",
			    command);
	if (survey.exports_malloc)
		return fail(error, ERROR_UNSUPPORTED,
			    "%s has a malloc of its own, which cannot be replaced; %s", command,
			    attach);
	if (survey.nr_entries)
		feedback_note(feedback,
			      "%s has an allocator built in, whose blocks will be missing; for "
			      "those, %s",
			      command, attach);
	return true;
}

/** A target can change neither the size, nor the contents if there are any. */
static int create_file(const char *name, const void *contents, size_t size)
{
	AUTO_CLOSE int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL | (contents ? F_SEAL_WRITE : 0);
	if (fd < 0 || (contents ? !fd_write_all(fd, contents, size) : ftruncate(fd, (off_t)size)) ||
	    fcntl(fd, F_ADD_SEALS, seals))
		return -1;
	return fd_steal(&fd);
}

/** It gives up its capabilities, or else only those who have them all could look into it. */
G_NORETURN static void keep(int library, int mailbox, int ready, pid_t parent)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "opar-heap");
	privileges_drop_capabilities();
	prctl(PR_SET_DUMPABLE, 1UL);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	library = fcntl(library, F_DUPFD, MAILBOX_FD + 1);
	mailbox = fcntl(mailbox, F_DUPFD, MAILBOX_FD + 1);
	ready = fcntl(ready, F_DUPFD, MAILBOX_FD + 1);
	if (dup2(library, MAILBOX_LIBRARY_FD) < 0 || dup2(mailbox, MAILBOX_FD) < 0 ||
	    write(ready, "", 1) != 1)
		_exit(EXIT_FAILURE);
	while (getppid() == parent)
		sigwaitinfo(&all, NULL);
	// opar was killed. No further program is given the library, but some may be about to load
	// it.
	close(MAILBOX_FD);
	sleep(LAST_LOADS_SECONDS);
	_exit(EXIT_SUCCESS);
}

static bool start_keeper(struct preloader *preloader, int mailbox, GError **error)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return fail_errno(error, "cannot start opar-heap");
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t parent = getpid(), keeper = fork();
	if (!keeper)
		keep(preloader->library, mailbox, theirs, parent);
	fd_clear(&theirs);
	preloader->keeper = MAX(keeper, 0);
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", keeper, MAILBOX_LIBRARY_FD);
	char ready;
	if (keeper < 0 || TEMP_FAILURE_RETRY(read(ours, &ready, 1)) != 1 || access(path, R_OK))
		return fail_errno(error, "cannot offer the library for --heap as %s", path);
	const char *others = g_getenv("LD_PRELOAD");
	preloader->variable = g_strconcat(path, others && *others ? ":" : NULL, others, NULL);
	return true;
}

bool preloader_open(struct preloader *preloader, const char *command, struct feedback *feedback,
		    GError **error)
{
	*preloader = (struct preloader){ .library = -1 };
	if (!check_command(command, feedback, error))
		return false;
	preloader->library = create_file(HEAP_LIBRARY_NAME, image, sizeof(image));
	AUTO_CLOSE int fd = create_file("opar-mailbox", NULL, sizeof(struct mailbox));
	void *memory =
		mmap(NULL, sizeof(struct mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory != MAP_FAILED)
		preloader->mailbox = memory;
	if (preloader->library < 0 || !preloader->mailbox)
		return fail_errno(error, "cannot allocate the buffers for --heap");
	route_set_own_file(HEAP_LIBRARY_PATH, preloader->library);
	return start_keeper(preloader, fd, error);
}

void preloader_clear(struct preloader *preloader)
{
	if (preloader->keeper) {
		kill(preloader->keeper, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(preloader->keeper, NULL, 0));
	}
	if (preloader->mailbox)
		munmap(preloader->mailbox, sizeof(struct mailbox));
	route_set_own_file(NULL, -1);
	fd_clear(&preloader->library);
	g_free(preloader->variable);
}
