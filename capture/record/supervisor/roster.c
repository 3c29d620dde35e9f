#include "capture/record/supervisor/roster.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/hash.h"
#include "capture/target/clock.h"
#include "capture/target/enclosure.h"
#include "capture/target/tasks.h"

#define SWEEP_INTERVAL (5 * SECOND)
#define PARENT_INTERVAL (100 * MILLISECOND) // between looks at a process that keeps forking

struct member {
	struct view *view;
	int64_t viewed; // when
	int64_t forked; // when it was last looked at for a child's sake
	bool is_known;	// to the worker
	bool has_exited;
	uint32_t namespace_pid;
	int64_t start_time;
	GString *facts; // as REQUEST_DESCRIBE gives them, or NULL
};

struct roster {
	GMutex lock;
	GHashTable *members;	  // by pid
	GHashTable *views_by_key; // owns them
	GHashTable *views_by_id;
	struct view *own_view; // the guess for a process of which nothing at all is known
	uint32_t last_view_id;
	int64_t swept;
	bool with_arguments;
};

static void member_free(struct member *member)
{
	if (member->view)
		member->view->nr_users--;
	if (member->facts)
		g_string_free(member->facts, true);
	g_free(member);
}

/** Takes @view, and returns the roster's equal of it with one more user. */
static struct view *intern_view(struct roster *roster, struct view *view)
{
	struct view *known = g_hash_table_lookup(roster->views_by_key, view->key);
	if (known) {
		view_free(view);
	} else {
		known = view;
		known->id = ++roster->last_view_id;
		if (known->basis)
			known->basis->nr_users++;
		g_hash_table_insert(roster->views_by_key, known->key, known);
		g_hash_table_insert(roster->views_by_id, GUINT_TO_POINTER(known->id), known);
	}
	known->nr_users++;
	return known;
}

struct roster *roster_new(bool with_arguments)
{
	struct roster *roster = g_new0(struct roster, 1);
	g_mutex_init(&roster->lock);
	roster->members = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)member_free);
	roster->views_by_key =
		g_hash_table_new_full(hash_string, g_str_equal, NULL, (GDestroyNotify)view_free);
	roster->views_by_id = g_hash_table_new(NULL, NULL);
	roster->with_arguments = with_arguments;
	g_autofree char *status = task_read(getpid(), "status", NULL);
	struct view *own = status ? view_observe(getpid(), status) : NULL;
	roster->own_view = own ? intern_view(roster, own) : NULL;
	return roster;
}

void roster_free(struct roster *roster)
{
	g_hash_table_unref(roster->members);
	g_hash_table_unref(roster->views_by_id);
	g_hash_table_unref(roster->views_by_key);
	g_mutex_clear(&roster->lock);
	g_free(roster);
}

#define LOCKED(roster)                                                                             \
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(roster)->lock)

static struct member *find_member(const struct roster *roster, pid_t pid)
{
	return g_hash_table_lookup(roster->members, GINT_TO_POINTER(pid));
}

static struct member *replace_member(struct roster *roster, pid_t pid)
{
	struct member *member = g_new0(struct member, 1);
	g_hash_table_insert(roster->members, GINT_TO_POINTER(pid), member);
	return member;
}

bool roster_add(struct roster *roster, pid_t pid)
{
	LOCKED(roster);
	struct member *member = find_member(roster, pid);
	if (member && member->is_known)
		return false;
	(member ? member : replace_member(roster, pid))->is_known = true;
	return true;
}

static bool takes_look_at_parent(struct roster *roster, pid_t pid)
{
	LOCKED(roster);
	struct member *member = find_member(roster, pid);
	int64_t now = clock_now();
	if (!member || now - member->forked < PARENT_INTERVAL)
		return false;
	member->forked = now;
	return true;
}

void roster_add_child(struct roster *roster, pid_t pid, pid_t parent)
{
	// The parent may be older than the recording, or have moved since its exec.
	if (takes_look_at_parent(roster, parent) && task_find_live_thread(parent))
		roster_note_exec(roster, parent);
	LOCKED(roster);
	struct member *child = replace_member(roster, pid);
	child->is_known = true;
	const struct member *origin = find_member(roster, parent);
	// It may be gone before it is looked at, and has its parent's cgroup until then.
	if (origin && origin->facts)
		child->facts = g_string_new_len(origin->facts->str, (gssize)origin->facts->len);
	if (origin && origin->view) {
		child->view = origin->view;
		child->view->nr_users++;
	}
}

bool roster_has(struct roster *roster, pid_t pid)
{
	LOCKED(roster);
	return find_member(roster, pid);
}

void roster_doubt_all(struct roster *roster)
{
	LOCKED(roster);
	GHashTableIter members;
	g_hash_table_iter_init(&members, roster->members);
	for (void *member; g_hash_table_iter_next(&members, NULL, &member);)
		((struct member *)member)->is_known = false;
}

static gboolean has_long_gone(void *pid, void *value, void *user)
{
	struct member *member = value;
	bool had_exited = member->has_exited;
	member->has_exited = kill(GPOINTER_TO_INT(pid), 0) && errno == ESRCH;
	return had_exited && member->has_exited;
}

static gboolean is_unused(void *key, void *value, void *views_by_id)
{
	const struct view *view = value;
	if (view->nr_users || view->nr_holds)
		return false;
	if (view->basis)
		view->basis->nr_users--;
	return g_hash_table_remove(views_by_id, GUINT_TO_POINTER(view->id));
}

void roster_sweep(struct roster *roster)
{
	LOCKED(roster);
	if (clock_now() - roster->swept < SWEEP_INTERVAL)
		return;
	roster->swept = clock_now();
	g_hash_table_foreach_remove(roster->views_by_key, is_unused, roster->views_by_id);
	g_hash_table_foreach_remove(roster->members, has_long_gone, NULL);
}

static void append_cgroup(GString *facts, pid_t pid)
{
	g_autofree char *path = cgroup_of_process(pid);
	if (path) {
		enclosure_hide(path);
		g_string_append(facts, path);
	}
	g_string_append_c(facts, '\0');
}

static void append_arguments(GString *facts, pid_t pid)
{
	size_t size = 0;
	g_autofree char *words = task_read(pid, "cmdline", &size);
	for (size_t i = 0; words && i + 1 < MIN(size, LIMIT_ARGUMENTS_SIZE); i++)
		g_string_append_c(facts, words[i] ? words[i] : ' ');
}

void roster_note_exec(struct roster *roster, pid_t pid)
{
	struct task_stat stat;
	if (!task_read_stat(pid, &stat))
		return;
	g_autoptr(GString) facts = g_string_new_len(stat.name, (gssize)strlen(stat.name) + 1);
	append_cgroup(facts, pid);
	if (roster->with_arguments)
		append_arguments(facts, pid);
	g_string_append_c(facts, '\0');

	LOCKED(roster);
	struct member *member = find_member(roster, pid);
	if (!member)
		return;
	member->start_time = stat.start_time;
	GString *earlier = member->facts;
	member->facts = facts;
	facts = earlier;
}

bool roster_describe(struct roster *roster, pid_t pid, struct reply *reply)
{
	if (!roster_has(roster, pid))
		return false;
	roster_note_exec(roster, pid);
	roster_put_view(roster, roster_view_of(roster, pid, 0));
	LOCKED(roster);
	const struct member *member = find_member(roster, pid);
	if (!member)
		return false;
	reply->namespace_pid = member->namespace_pid;
	reply->start_time = member->start_time;
	if (member->facts) {
		reply->size = member->facts->len;
		memcpy(reply->text, member->facts->str, reply->size);
	}
	return true;
}

/** Done without the lock, since a process's files in /proc can be slow. */
static struct view *observe(pid_t pid, uint32_t *namespace_pid)
{
	pid_t tid = task_find_live_thread(pid);
	g_autofree char *status = tid ? task_read(tid, "status", NULL) : NULL;
	if (!status)
		return NULL;
	g_autoptr(GArray) pids = task_status_numbers(status, "NStgid");
	if (pids->len > 1)
		*namespace_pid = g_array_index(pids, uint32_t, pids->len - 1);
	return view_observe(tid, status);
}

static void update_view(struct roster *roster, pid_t pid)
{
	int64_t now = clock_now();
	uint32_t namespace_pid = 0;
	struct view *view = observe(pid, &namespace_pid);

	LOCKED(roster);
	struct member *member = find_member(roster, pid);
	if (!member) {
		g_clear_pointer(&view, view_free);
		return;
	}
	if (namespace_pid)
		member->namespace_pid = namespace_pid;
	struct view *earlier = member->view ? member->view : roster->own_view;
	if (!view && earlier && !earlier->is_guess) {
		view = view_guess(earlier);
		view->basis = earlier;
	}
	member->viewed = now;
	if (!view)
		return;
	if (member->view)
		member->view->nr_users--;
	member->view = intern_view(roster, view);
}

static bool needs_look(struct roster *roster, pid_t pid, int64_t time)
{
	LOCKED(roster);
	const struct member *member = find_member(roster, pid);
	return member && member->viewed < MAX(time, 1);
}

struct view *roster_view_of(struct roster *roster, pid_t pid, int64_t time)
{
	if (needs_look(roster, pid, time))
		update_view(roster, pid);
	LOCKED(roster);
	const struct member *member = find_member(roster, pid);
	if (!member || !member->view)
		return NULL;
	member->view->nr_users++;
	return member->view;
}

struct view *roster_find_view(struct roster *roster, uint32_t id)
{
	LOCKED(roster);
	struct view *view = g_hash_table_lookup(roster->views_by_id, GUINT_TO_POINTER(id));
	if (view)
		view->nr_users++;
	return view;
}

void roster_put_view(struct roster *roster, struct view *view)
{
	LOCKED(roster);
	if (view)
		view->nr_users--;
}

void roster_hold_view(struct roster *roster, uint32_t id, bool hold)
{
	LOCKED(roster);
	struct view *view = g_hash_table_lookup(roster->views_by_id, GUINT_TO_POINTER(id));
	if (view && hold)
		view->nr_holds++;
	else if (view && view->nr_holds)
		view->nr_holds--;
}
