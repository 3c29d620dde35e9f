#include "capture/record/meter/family.h"

#include <string.h>
#include <unistd.h>

#include "base/sorted.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

struct look {
	pid_t pid, parent;
	int64_t start_time;
	struct cpu_time own;
	struct cpu_time children; // those that it has waited for, with theirs
};

struct member {
	struct look last;
	// What was counted of dead descendants while they lived. It comes again in last.children
	// if they are waited for.
	struct cpu_time prepaid;
	bool is_dead;
};

struct family {
	GPtrArray *members; // parents first
	GHashTable *by_pid;
	GHashTable *strangers; // pids that need no second look
	pid_t outsider;
	pid_t newest; // of all tasks, when they were last listed
	struct cpu_time total;
	GAsyncQueue *announced; // pids, since the last listing
};

static bool take_look(pid_t pid, struct look *look)
{
	struct task_stat stat;
	int64_t used = task_read_process_stat(pid, &stat) ? task_cpu_time(pid) : -1;
	if (used < 0)
		return false;
	*look = (struct look){
		.pid = pid,
		.parent = stat.parent,
		.start_time = stat.start_time,
		.own = { used, stat.kernel_time },
		.children = { stat.children_user_time + stat.children_kernel_time,
			      stat.children_kernel_time },
	};
	return true;
}

/** Returns false if it has gone, though another may have its pid. */
static bool look_again(const struct member *member, struct look *look)
{
	return take_look(member->last.pid, look) && look->start_time == member->last.start_time;
}

static struct member *find_member(const struct family *family, pid_t pid)
{
	return g_hash_table_lookup(family->by_pid, GINT_TO_POINTER(pid));
}

static void update(struct family *family, struct member *member, const struct look *look)
{
	struct cpu_time reaped = cpu_time_minus(look->children, member->last.children);
	struct cpu_time repeated = { CLAMP(reaped.all, 0, member->prepaid.all),
				     CLAMP(reaped.kernel, 0, member->prepaid.kernel) };
	member->prepaid = cpu_time_minus(member->prepaid, repeated);
	cpu_time_add(&family->total, cpu_time_minus(reaped, repeated));
	cpu_time_add(&family->total, cpu_time_minus(look->own, member->last.own));
	member->last = *look;
}

static void admit(struct family *family, const struct look *look)
{
	struct member *member = g_new0(struct member, 1);
	update(family, member, look);
	g_ptr_array_add(family->members, member);
	g_hash_table_insert(family->by_pid, GINT_TO_POINTER(look->pid), member);
}

struct family *family_new(const pid_t *pids, unsigned nr_pids, pid_t outsider)
{
	struct family *family = g_new(struct family, 1);
	*family = (struct family){ g_ptr_array_new_with_free_func(g_free),
				   g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
				   outsider, .announced = g_async_queue_new() };
	struct look look;
	for (unsigned i = 0; i < nr_pids; i++)
		if (!find_member(family, pids[i]) && take_look(pids[i], &look))
			admit(family, &look);
	return family;
}

void family_adopt(struct family *family, pid_t pid)
{
	struct cpu_time before = family->total;
	struct look look;
	if (!find_member(family, pid) && take_look(pid, &look))
		admit(family, &look);
	family->total = before;
}

void family_announce(struct family *family, pid_t pid)
{
	if (pid > 0)
		g_async_queue_push(family->announced, GINT_TO_POINTER(pid));
}

void family_free(struct family *family)
{
	g_async_queue_unref(family->announced);
	g_ptr_array_unref(family->members);
	g_hash_table_unref(family->by_pid);
	g_hash_table_unref(family->strangers);
	g_free(family);
}

/** Children go first, so that what a dead one hands to a dead parent is handed on. */
static void remove_dead(struct family *family)
{
	for (unsigned i = family->members->len; i--;) {
		const struct member *member = family->members->pdata[i];
		if (!member->is_dead)
			continue;
		g_hash_table_remove(family->by_pid, GINT_TO_POINTER(member->last.pid));
		struct member *parent = find_member(family, member->last.parent);
		if (parent) {
			cpu_time_add(&parent->prepaid, member->last.own);
			cpu_time_add(&parent->prepaid, member->last.children);
			cpu_time_add(&parent->prepaid, member->prepaid);
		}
		g_ptr_array_remove_index(family->members, i);
	}
}

/** Parents are read first, so a child that is waited for meanwhile is not seen in both places. */
static void look_at_members(struct family *family)
{
	g_autoptr(GArray) looks = g_array_new(false, false, sizeof(struct look));
	for (unsigned i = 0; i < family->members->len; i++) {
		struct member *member = family->members->pdata[i];
		struct look look;
		member->is_dead = !look_again(member, &look);
		if (!member->is_dead)
			g_array_append_val(looks, look);
	}
	remove_dead(family);
	for (unsigned i = 0; i < looks->len; i++)
		update(family, family->members->pdata[i], &g_array_index(looks, struct look, i));
}

DEFINE_RISING_ORDER(compare_births, struct look, start_time)

static void look_for_newborn(struct family *family)
{
	family->newest = task_newest_id();
	g_autoptr(GHashTable) announced = g_hash_table_new(NULL, NULL);
	for (void *pid; (pid = g_async_queue_try_pop(family->announced));) {
		g_hash_table_add(announced, pid);
		g_hash_table_remove(family->strangers, pid);
	}
	g_autoptr(GArray) pids = tasks_list_processes();
	g_autoptr(GArray) looks = g_array_new(false, false, sizeof(struct look));
	g_autoptr(GHashTable) known = g_steal_pointer(&family->strangers);
	family->strangers = g_hash_table_new(NULL, NULL);
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		struct look look;
		if (g_hash_table_contains(known, GINT_TO_POINTER(pid)))
			g_hash_table_add(family->strangers, GINT_TO_POINTER(pid));
		else if (!find_member(family, pid) && take_look(pid, &look))
			g_array_append_val(looks, look);
	}
	g_array_sort(looks, compare_births);
	for (unsigned i = 0; i < looks->len; i++) {
		const struct look *look = &g_array_index(looks, struct look, i);
		bool is_kin = find_member(family, look->parent) ||
			      g_hash_table_contains(announced, GINT_TO_POINTER(look->pid));
		if (is_kin && look->pid != getpid() && look->pid != family->outsider)
			admit(family, look);
		else
			g_hash_table_add(family->strangers, GINT_TO_POINTER(look->pid));
	}
}

struct cpu_time family_read(struct family *family)
{
	look_at_members(family);
	if (g_async_queue_length(family->announced) || !family_is_extinct(family))
		look_for_newborn(family);
	return family->total;
}

void family_look(struct family *family)
{
	look_at_members(family);
	if (g_async_queue_length(family->announced) ||
	    (!family_is_extinct(family) && (!family->newest || task_newest_id() != family->newest)))
		look_for_newborn(family);
}

static int64_t nanoseconds_of(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * 1000;
}

void family_bury(struct family *family, pid_t pid, const struct rusage *usage)
{
	// The usage holds that of the descendants that were waited for, so all the dead hand on
	// what was counted of them first.
	struct member *member = find_member(family, pid);
	if (!member)
		return;
	for (unsigned i = 0; i < family->members->len; i++) {
		struct member *other = family->members->pdata[i];
		struct look look;
		other->is_dead = other != member && !look_again(other, &look);
	}
	remove_dead(family);
	int64_t kernel = nanoseconds_of(usage->ru_stime);
	struct look end = member->last;
	end.children = cpu_time_minus(
		(struct cpu_time){ nanoseconds_of(usage->ru_utime) + kernel, kernel }, end.own);
	update(family, member, &end);
}

bool family_is_extinct(const struct family *family)
{
	return !family->members->len;
}
