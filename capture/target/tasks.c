#include "capture/target/tasks.h"

#include <errno.h>
#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/target/clock.h"

#define PF_FORKNOEXEC 0x40

// Positions in /proc/PID/stat, counted from the field after the name.
enum {
	STAT_STATE = 0,
	STAT_PARENT = 1,
	STAT_FLAGS = 6,
	STAT_KERNEL = 12,
	STAT_CHILDREN_USER,
	STAT_CHILDREN_KERNEL,
	STAT_START_TIME = 19,
	STAT_CPU = 36
};

char *task_read(pid_t tid, const char *name, size_t *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
	char *text = NULL;
	return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

char *task_read_link(pid_t tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
	return g_file_read_link(path, NULL);
}

int64_t proc_tick(void)
{
	return SECOND / sysconf(_SC_CLK_TCK);
}

static bool parse_stat(char *text, struct task_stat *stat)
{
	if (!text)
		return false;
	const char *open = strchr(text, '(');
	char *close = strrchr(text, ')');
	if (!open || !close)
		return false;
	*close = '\0';
	g_auto(GStrv) fields = g_strsplit(close + 2, " ", STAT_CPU + 2);
	if (g_strv_length(fields) <= STAT_START_TIME)
		return false;
	g_strlcpy(stat->name, open + 1, sizeof(stat->name));
	stat->state = fields[STAT_STATE][0];
	stat->is_fork = g_ascii_strtoull(fields[STAT_FLAGS], NULL, 10) & PF_FORKNOEXEC;
	stat->parent = (pid_t)g_ascii_strtoll(fields[STAT_PARENT], NULL, 10);
	stat->cpu = g_strv_length(fields) > STAT_CPU
			    ? (int)g_ascii_strtoll(fields[STAT_CPU], NULL, 10)
			    : -1;
	int64_t tick = proc_tick();
	stat->start_time = g_ascii_strtoll(fields[STAT_START_TIME], NULL, 10) * tick;
	stat->kernel_time = g_ascii_strtoll(fields[STAT_KERNEL], NULL, 10) * tick;
	stat->children_user_time = g_ascii_strtoll(fields[STAT_CHILDREN_USER], NULL, 10) * tick;
	stat->children_kernel_time = g_ascii_strtoll(fields[STAT_CHILDREN_KERNEL], NULL, 10) * tick;
	return true;
}

bool task_read_stat(pid_t tid, struct task_stat *stat)
{
	g_autofree char *text = file_text("/proc/%d/task/%d/stat", tid, tid);
	return parse_stat(text, stat);
}

int task_last_cpu(pid_t tid)
{
	struct task_stat stat;
	return task_read_stat(tid, &stat) ? stat.cpu : -1;
}

bool task_has_exited(pid_t tid)
{
	struct task_stat stat;
	return !task_read_stat(tid, &stat) || stat.state == 'Z' || stat.state == 'X';
}

bool task_read_process_stat(pid_t pid, struct task_stat *stat)
{
	g_autofree char *text = task_read(pid, "stat", NULL);
	return parse_stat(text, stat);
}

int64_t task_cpu_time(pid_t pid)
{
	clockid_t clock;
	struct timespec used;
	return clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used)
		       ? -1
		       : clock_nanoseconds(used);
}

size_t task_read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's
	struct iovec ours = { bytes, size }, theirs = { (void *)(uintptr_t)address, size };
	ssize_t nr_read = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
	return MAX(nr_read, 0);
}

GArray *task_status_numbers(const char *status, const char *key)
{
	GArray *numbers = g_array_new(true, true, sizeof(uint32_t));
	g_autofree char *start = g_strdup_printf("\n%s:", key);
	const char *at = status ? strstr(status, start) : NULL;
	if (!at)
		return numbers;
	for (at += strlen(start); at += strspn(at, " \t"), g_ascii_isdigit(*at);) {
		char *end;
		uint32_t number = g_ascii_strtoull(at, &end, 10);
		g_array_append_val(numbers, number);
		at = end;
	}
	return numbers;
}

pid_t task_find_process(pid_t tid, GError **error)
{
	g_autofree char *status = task_read(tid, "status", NULL);
	pid_t pid = (pid_t)text_number_after(status, "\nTgid:", 10);
	if (!pid && tid > 0 && kill(tid, 0) && errno == EPERM)
		fail(error, ERROR_DENIED,
		     "process %d is another user's, and /proc hides it (hidepid). Run as root",
		     tid);
	else if (!pid)
		fail(error, ERROR_NOT_FOUND, "there is no process with pid %d; see `ps -e`", tid);
	return pid;
}

GArray *tasks_find_processes(const pid_t *tids, unsigned nr_tids, GError **error)
{
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
	for (unsigned i = 0; i < nr_tids; i++) {
		pid_t pid = task_find_process(tids[i], error);
		if (!pid)
			return NULL;
		g_array_append_val(pids, pid);
	}
	return g_steal_pointer(&pids);
}

static GArray *list_numbered(const char *path)
{
	GArray *ids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		pid_t id = (pid_t)g_ascii_strtoll(name, NULL, 10);
		if (id > 0)
			g_array_append_val(ids, id);
	}
	return ids;
}

bool task_ids_are_global(void)
{
	// The kernel gives its first namespaces fixed numbers.
	g_autofree char *name = g_file_read_link("/proc/self/ns/pid", NULL);
	return !name || g_str_equal(name, "pid:[4026531836]");
}

pid_t task_newest_id(void)
{
	g_autofree char *line = file_text("/proc/loadavg");
	const char *last = line ? strrchr(line, ' ') : NULL;
	return last ? (pid_t)g_ascii_strtoll(last, NULL, 10) : 0;
}

GArray *tasks_list_processes(void)
{
	return list_numbered("/proc");
}

GArray *tasks_list_threads(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	return list_numbered(path);
}

GArray *tasks_read_threads(pid_t pid)
{
	GArray *threads = g_array_new(false, false, sizeof(struct thread_stat));
	g_autoptr(GArray) tids = tasks_list_threads(pid);
	for (unsigned i = 0; i < tids->len; i++) {
		struct thread_stat thread = { g_array_index(tids, pid_t, i) };
		if (task_read_stat(thread.tid, &thread.stat))
			g_array_append_val(threads, thread);
	}
	return threads;
}

static bool is_alive(pid_t tid)
{
	// A thread that has exited has no root. One that is hidden from us is given the benefit.
	g_autofree char *path = g_strdup_printf("/proc/%d/root", tid);
	char first;
	return readlink(path, &first, 1) >= 0 || errno != ENOENT;
}

pid_t task_find_live_thread(pid_t pid)
{
	if (is_alive(pid))
		return pid;
	g_autoptr(GArray) threads = tasks_list_threads(pid);
	for (unsigned i = 0; i < threads->len; i++)
		if (is_alive(g_array_index(threads, pid_t, i)))
			return g_array_index(threads, pid_t, i);
	return 0;
}

/** Maps each parent's pid to an array of its children's. */
static GHashTable *list_children(void)
{
	GHashTable *children =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GArray) all = tasks_list_processes();
	for (unsigned i = 0; i < all->len; i++) {
		pid_t pid = g_array_index(all, pid_t, i);
		struct task_stat stat;
		if (!task_read_stat(pid, &stat))
			continue;
		GArray *siblings = g_hash_table_lookup(children, GINT_TO_POINTER(stat.parent));
		if (!siblings) {
			siblings = g_array_new(false, false, sizeof(pid_t));
			g_hash_table_insert(children, GINT_TO_POINTER(stat.parent), siblings);
		}
		g_array_append_val(siblings, pid);
	}
	return children;
}

static void add_unseen(GArray *family, GHashTable *seen, const pid_t *pids, unsigned nr_pids)
{
	for (unsigned i = 0; i < nr_pids; i++)
		if (g_hash_table_add(seen, GINT_TO_POINTER(pids[i])))
			g_array_append_val(family, pids[i]);
}

GArray *tasks_list_family(const pid_t *pids, unsigned nr_pids)
{
	g_autoptr(GHashTable) children = list_children();
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_hash_table_add(seen, GINT_TO_POINTER(getpid()));
	GArray *family = g_array_new(false, false, sizeof(pid_t));
	add_unseen(family, seen, pids, nr_pids);
	for (unsigned i = 0; i < family->len; i++) {
		const GArray *next = g_hash_table_lookup(
			children, GINT_TO_POINTER(g_array_index(family, pid_t, i)));
		if (next)
			add_unseen(family, seen, (const pid_t *)next->data, next->len);
	}
	return family;
}
