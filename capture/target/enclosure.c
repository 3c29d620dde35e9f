#include "capture/target/enclosure.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "capture/target/target.h"
#include "capture/target/tasks.h"

#define NAME_PREFIX "opar-"
#define ADMISSION_ROUNDS 8
#define REMOVAL_ATTEMPTS 50
#define REMOVAL_PAUSE_US 2000

/** Returns false with errno set. A process that has gone is no failure. */
static bool move_process(pid_t pid, const char *folder)
{
	g_autofree char *path = g_build_filename(folder, "cgroup.procs", NULL);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && (dprintf(fd, "%d", pid) > 0 || errno == ESRCH);
}

static int remove_folder(const char *path, const struct stat *info, int kind, struct FTW *place)
{
	return kind == FTW_DP ? rmdir(path) : 0;
}

/** Cgroups that the target has made below ours stay for as long as one of them is in use. */
static bool dissolve(const struct enclosure *enclosure)
{
	g_autoptr(GArray) members = cgroup_list_members(enclosure->folder);
	for (unsigned i = 0; i < members->len; i++)
		move_process(g_array_index(members, pid_t, i), enclosure->parent_folder);
	AUTO_CLOSE int fd = open(enclosure->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return true;
	g_autoptr(GArray) left = cgroup_list_processes(fd);
	return !left->len && !nftw(enclosure->folder, remove_folder, 8, FTW_DEPTH | FTW_PHYS);
}

/** A process may fork while it is moved, and one that exits is a member for a moment longer. */
static bool dissolve_patiently(const struct enclosure *enclosure)
{
	for (unsigned attempt = 0; attempt < REMOVAL_ATTEMPTS; attempt++) {
		if (dissolve(enclosure))
			return true;
		g_usleep(REMOVAL_PAUSE_US);
	}
	return false;
}

static void close_all_but(int kept)
{
	g_autoptr(GArray) fds = g_array_new(false, false, sizeof(int));
	GDir *folder = g_dir_open("/proc/self/fd", 0, NULL);
	for (const char *name; folder && (name = g_dir_read_name(folder));)
		g_array_append_vals(fds, &(int){ (int)g_ascii_strtoll(name, NULL, 10) }, 1);
	g_clear_pointer(&folder, g_dir_close);
	for (unsigned i = 0; i < fds->len; i++)
		if (g_array_index(fds, int, i) != kept)
			close(g_array_index(fds, int, i));
}

G_NORETURN static void run_keeper(const struct enclosure *enclosure, int lifeline)
{
	prctl(PR_SET_NAME, "opar-keeper");
	setsid();		    // out of reach of what kills the recorder's process group
	close(enclosure->lifeline); // first, since listing the others takes a free descriptor
	close_all_but(lifeline);
	char nothing;
	TEMP_FAILURE_RETRY(read(lifeline, &nothing, 1));
	if (!dissolve_patiently(enclosure))
		while (!dissolve(enclosure))
			sleep(1);
	_exit(EXIT_SUCCESS);
}

static bool start_keeper(struct enclosure *enclosure, GError **error)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return fail_errno(error, "cannot start a process");
	AUTO_CLOSE int theirs = ends[0];
	enclosure->lifeline = ends[1];
	pid_t keeper = fork();
	if (!keeper)
		run_keeper(enclosure, theirs);
	enclosure->keeper = MAX(keeper, 0);
	return keeper > 0 || fail_errno(error, "cannot start a process");
}

/**
 * Removes the empty cgroups of recorders that were killed together with their keepers. One that
 * lives in another PID namespace is known only by its lock.
 */
static void sweep(const char *folder)
{
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		guint64 owner;
		if (g_str_has_prefix(name, NAME_PREFIX) &&
		    g_ascii_string_to_unsigned(name + strlen(NAME_PREFIX), 10, 1, INT_MAX, &owner,
					       NULL) &&
		    ((pid_t)owner == getpid() || (kill((pid_t)owner, 0) && errno == ESRCH))) {
			g_autofree char *path = g_build_filename(folder, name, NULL);
			AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
			if (!flock(fd, LOCK_EX | LOCK_NB))
				rmdir(path);
		}
	}
}

static bool check_limits(const char *folder, GError **error)
{
	g_autofree char *controllers = file_text("%s/cgroup.subtree_control", folder);
	if (controllers && *g_strchomp(controllers))
		return fail(error, ERROR_UNSUPPORTED, "a cgroup below %s would have controllers",
			    folder);
	// These would still hold. But runtimes size their heaps and pools by the files of their own
	// cgroup, which one without controllers lacks.
	static const char *const limits[] = { "cpu.max", "memory.max", "memory.high" };
	for (unsigned i = 0; i < G_N_ELEMENTS(limits); i++) {
		g_autofree char *limit = file_text("%s/%s", folder, limits[i]);
		if (limit && !g_str_has_prefix(limit, "max"))
			return fail(error, ERROR_UNSUPPORTED,
				    "a cgroup below %s would hide its %s from the target", folder,
				    limits[i]);
	}
	return true;
}

/** A mount may show another part of the hierarchy than the one that @path is counted from. */
static char *find_folder(const char *path, pid_t member)
{
	AUTO_CLOSE int fd = path ? cgroup_open(path, NULL) : -1;
	g_autofree char *folder = fd_path(fd);
	g_autoptr(GArray) members = folder ? cgroup_list_members(folder) : NULL;
	for (unsigned i = 0; members && i < members->len; i++)
		if (g_array_index(members, pid_t, i) == member)
			return g_steal_pointer(&folder);
	return NULL;
}

static bool create(struct enclosure *enclosure, pid_t pid, GError **error)
{
	enclosure->parent_path = cgroup_of_process(pid);
	const char *parent = enclosure->parent_folder = find_folder(enclosure->parent_path, pid);
	if (!parent)
		return fail(error, ERROR_NOT_FOUND, "the cgroup of process %d is not mounted", pid);
	if (faccessat(AT_FDCWD, parent, W_OK, AT_EACCESS))
		return fail_errno(error, "cannot make a cgroup in %s", parent);
	if (!check_limits(parent, error))
		return false;
	sweep(parent);

	g_autofree char *name = g_strdup_printf(NAME_PREFIX "%d", getpid());
	g_autofree char *folder = g_build_filename(parent, name, NULL);
	if (mkdir(folder, 0755))
		return fail_errno(error, "cannot make the cgroup %s", folder);
	enclosure->folder = g_steal_pointer(&folder);
	enclosure->path = g_build_filename(enclosure->parent_path, name, NULL);
	enclosure->fd = open(enclosure->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	// Whatever our umask, a target that changes its user reads its cgroup as before.
	if (enclosure->fd < 0 || fchmod(enclosure->fd, 0755))
		return fail_errno(error, "cannot open %s", enclosure->folder);
	flock(enclosure->fd, LOCK_SH | LOCK_NB);
	return start_keeper(enclosure, error);
}

struct enclosure *enclosure_new(pid_t pid, GError **error)
{
	g_autoptr(Enclosure) enclosure = g_new(struct enclosure, 1);
	*enclosure = (struct enclosure){ .fd = -1, .lifeline = -1 };
	return create(enclosure, pid, error) ? g_steal_pointer(&enclosure) : NULL;
}

void enclosure_free(struct enclosure *enclosure)
{
	fd_clear(&enclosure->fd);
	bool is_gone = !enclosure->folder || dissolve_patiently(enclosure);
	if (is_gone && enclosure->keeper) {
		kill(enclosure->keeper, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(enclosure->keeper, NULL, 0));
	}
	fd_clear(&enclosure->lifeline);
	g_free(enclosure->folder);
	g_free(enclosure->parent_folder);
	g_free(enclosure->path);
	g_free(enclosure->parent_path);
	g_free(enclosure);
}

void enclosure_disown(struct enclosure *enclosure)
{
	fd_clear(&enclosure->fd);
	fd_clear(&enclosure->lifeline);
}

bool enclosure_lacks(const struct enclosure *enclosure, pid_t pid)
{
	g_autofree char *path = cgroup_of_process(pid);
	size_t length = strlen(enclosure->path);
	return path && (strncmp(path, enclosure->path, length) != 0 ||
			(path[length] && path[length] != '/'));
}

bool enclosure_admit(const struct enclosure *enclosure, pid_t pid, GError **error)
{
	g_autofree char *path = cgroup_of_process(pid);
	if (path && !g_str_equal(path, enclosure->parent_path))
		return fail(error, ERROR_UNSUPPORTED, "the target spans the cgroups %s and %s",
			    enclosure->parent_path, path);
	return move_process(pid, enclosure->folder) ||
	       fail_errno(error, "cannot move process %d to %s", pid, enclosure->folder);
}

bool enclosure_admit_families(const struct enclosure *enclosure, const pid_t *pids,
			      unsigned nr_pids, GError **error)
{
	// A child that is born before its parent has moved stays outside, so look again.
	for (unsigned round = 0; round < ADMISSION_ROUNDS; round++) {
		g_autoptr(GArray) family = tasks_list_family(pids, nr_pids);
		bool has_moved = false;
		for (unsigned i = 0; i < family->len; i++) {
			pid_t pid = g_array_index(family, pid_t, i);
			if (!task_find_live_thread(pid) || !enclosure_lacks(enclosure, pid))
				continue;
			if (!enclosure_admit(enclosure, pid, error))
				return false;
			has_moved = true;
		}
		if (!has_moved)
			return true;
	}
	return fail(error, ERROR_SYSTEM, "the target forks faster than it can be moved");
}

void enclosure_hide(char *path)
{
	g_autofree char *name = g_strdup_printf("/" NAME_PREFIX "%d", getpid());
	if (g_str_has_suffix(path, name))
		path[MAX(strlen(path) - strlen(name), 1)] = '\0';
}
