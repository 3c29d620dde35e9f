#include "capture/record/worker/quotas.h"

#include <glib.h>

#include "base/hash.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/target/clock.h"
#include "capture/target/target.h"
#include "capture/target/tasks.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define HISTORY_LEN 64
#define REFRESH_INTERVAL (50 * MILLISECOND)
// A process may move to another cgroup, most often just after its start.
#define FIRST_RECHECK (10 * MILLISECOND)
#define LAST_RECHECK (2 * SECOND)
#define MEMORY (10 * SECOND) // of what nobody asks about

struct limited_cgroup {
	char *folder;
	char *path; // as /proc/PID/cgroup has it
};

/** The readings of one. */
struct quota {
	char *folder;
	char *path;
	int64_t asked;
	unsigned nr_readings;
	struct {
		int64_t time;
		uint64_t throttled;
	} history[HISTORY_LEN];
};

struct membership {
	int64_t checked, life;
	GPtrArray *cgroups; // of struct limited_cgroup
};

struct quotas {
	GHashTable *by_folder, *by_pid;
	struct membership *last; // stands in for a process that has gone unseen; or NULL
	int64_t refreshed;
};

/** Without one, the first has "max" and the second -1. */
static bool has_quota(const char *folder)
{
	g_autofree char *limit =
		file_text("%s/cpu.max", folder) ?: file_text("%s/cpu.cfs_quota_us", folder);
	return limit && g_ascii_isdigit(*limit);
}

static void limited_cgroup_free(struct limited_cgroup *cgroup)
{
	g_free(cgroup->folder);
	g_free(cgroup->path);
	g_free(cgroup);
}

/** A thread that outlives the main one, or else @pid. Without privileges, only its state tells. */
static pid_t find_survivor(pid_t pid)
{
	g_autoptr(GArray) threads = tasks_list_threads(pid);
	for (unsigned i = 0; i < threads->len; i++)
		if (!task_has_exited(g_array_index(threads, pid_t, i)))
			return g_array_index(threads, pid_t, i);
	return pid;
}

/** Those of @pid's cgroup and the ones above it that have a quota, or NULL if it has gone. */
static GPtrArray *list_limited(pid_t pid)
{
	bool is_old;
	pid_t tid = task_has_exited(pid) ? find_survivor(pid) : pid;
	g_autofree char *path = cgroup_of_controller(tid, "cpu", &is_old);
	// A thread that has exited is shown in the root.
	if (task_has_exited(tid))
		return NULL;
	GPtrArray *cgroups = g_ptr_array_new_with_free_func((GDestroyNotify)limited_cgroup_free);
	const char *mount = is_old ? CGROUP_ROOT "/cpu" : CGROUP_ROOT;
	if (!path || *path != '/' || strstr(path, "/.."))
		return cgroups;
	// In a container the root is the container's own cgroup, which may have a quota.
	for (;; *strrchr(path, '/') = '\0') {
		g_autofree char *folder = g_strconcat(mount, path, NULL);
		if (!g_str_equal(path, "/") && has_quota(folder)) {
			struct limited_cgroup cgroup = { g_steal_pointer(&folder),
							 g_strdup(*path ? path : "/") };
			g_ptr_array_add(cgroups, g_memdup2(&cgroup, sizeof(cgroup)));
		}
		if (!*path)
			return cgroups;
	}
}

static void quota_free(struct quota *quota)
{
	g_free(quota->folder);
	g_free(quota->path);
	g_free(quota);
}

static void membership_free(struct membership *membership)
{
	g_ptr_array_unref(membership->cgroups);
	g_free(membership);
}

struct quotas *quotas_new(void)
{
	struct quotas *quotas = g_new0(struct quotas, 1);
	quotas->by_folder =
		g_hash_table_new_full(hash_string, g_str_equal, NULL, (GDestroyNotify)quota_free);
	quotas->by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)membership_free);
	return quotas;
}

void quotas_free(struct quotas *quotas)
{
	g_hash_table_unref(quotas->by_folder);
	g_hash_table_unref(quotas->by_pid);
	g_free(quotas);
}

/** Of the time for which it has been throttled, on all CPUs together. */
static void take_reading(struct quota *quota)
{
	g_autofree char *text = file_text("%s/cpu.stat", quota->folder);
	if (!text || !strstr(text, "\nthrottled_"))
		return;
	unsigned slot = quota->nr_readings++ % HISTORY_LEN;
	quota->history[slot].time = clock_now();
	quota->history[slot].throttled =
		text_number_after(text, "\nthrottled_usec ", 10) * 1000
			?: text_number_after(text, "\nthrottled_time ", 10);
}

/** The last reading before @time or, for @is_after, the first after it. Else the nearest. */
static uint64_t reading_at(const struct quota *quota, int64_t time, bool is_after)
{
	unsigned at = quota->nr_readings - MIN(quota->nr_readings, HISTORY_LEN);
	while (at + 1 < quota->nr_readings &&
	       quota->history[(at + !is_after) % HISTORY_LEN].time <= time)
		at++;
	return quota->history[at % HISTORY_LEN].throttled;
}

static struct quota *quota_of(struct quotas *quotas, const struct limited_cgroup *cgroup)
{
	struct quota *quota = g_hash_table_lookup(quotas->by_folder, cgroup->folder);
	if (!quota) {
		quota = g_new0(struct quota, 1);
		quota->folder = g_strdup(cgroup->folder);
		quota->path = g_strdup(cgroup->path);
		g_hash_table_insert(quotas->by_folder, quota->folder, quota);
		take_reading(quota);
	}
	quota->asked = clock_now();
	return quota;
}

static const struct membership *membership_of(struct quotas *quotas, pid_t pid)
{
	struct membership *membership = g_hash_table_lookup(quotas->by_pid, GINT_TO_POINTER(pid));
	int64_t now = clock_now();
	if (membership && now - membership->checked < membership->life)
		return membership;
	GPtrArray *cgroups = list_limited(pid);
	if (!cgroups && membership)
		membership->checked = now;
	if (!cgroups)
		return membership ?: quotas->last;
	int64_t life = membership ? MIN(2 * membership->life, LAST_RECHECK) : FIRST_RECHECK;
	quotas->last = g_memdup2(&(struct membership){ now, life, cgroups }, sizeof(*membership));
	g_hash_table_insert(quotas->by_pid, GINT_TO_POINTER(pid), quotas->last);
	return quotas->last;
}

void quotas_watch(struct quotas *quotas, pid_t pid)
{
	const struct membership *membership = membership_of(quotas, pid);
	for (unsigned i = 0; membership && i < membership->cgroups->len; i++)
		quota_of(quotas, membership->cgroups->pdata[i]);
}

static gboolean refresh_or_forget(void *folder, void *value, void *unused)
{
	struct quota *quota = value;
	take_reading(quota);
	return clock_now() - quota->asked > 6 * MEMORY;
}

static gboolean is_stale(void *pid, void *value, void *last)
{
	return value != last && clock_now() - ((struct membership *)value)->checked > MEMORY;
}

void quotas_refresh(struct quotas *quotas)
{
	if (clock_now() - quotas->refreshed < REFRESH_INTERVAL)
		return;
	quotas->refreshed = clock_now();
	g_hash_table_foreach_remove(quotas->by_folder, refresh_or_forget, NULL);
	g_hash_table_foreach_remove(quotas->by_pid, is_stale, quotas->last);
}

bool quotas_read(struct quotas *quotas, pid_t pid, uint64_t since, uint64_t until,
		 struct quota_reading *before, struct quota_reading *after)
{
	const struct membership *membership = membership_of(quotas, pid);
	*before = *after = (struct quota_reading){ 0 };
	uint64_t most = 0;
	for (unsigned i = 0; membership && i < membership->cgroups->len; i++) {
		struct quota *quota = quota_of(quotas, membership->cgroups->pdata[i]);
		if (!quota->nr_readings)
			continue;
		if (quota->history[(quota->nr_readings - 1) % HISTORY_LEN].time <= (int64_t)until)
			take_reading(quota);
		uint64_t to = reading_at(quota, (int64_t)until, true);
		uint64_t from = MIN(reading_at(quota, (int64_t)since, false), to);
		before->throttled += from;
		after->throttled += to;
		after->cgroup = to - from > most ? quota->path : after->cgroup;
		most = MAX(most, to - from);
	}
	return most;
}
