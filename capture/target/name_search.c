#include "capture/target/name_search.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

#define KERNEL_NAME_LENGTH 15
#define YOUTH (2 * SECOND)
#define MOST_YOUNG 512
#define FIRST_REUSED_ID 300	// where the kernel begins again after its highest
#define ROUND_TIME (2 * SECOND) // at least, for a look at all
#define OLD_PER_STEP 10

struct young_task {
	pid_t tid;
	int64_t born, seen; // the first is a bound
};

struct name_search {
	const char *name;
	GHashTable *given; // start times, by pid
	pid_t newest;
	int64_t stepped;
	GArray *young;
	GArray *old; // of pid_t: those that this round has yet to look at
	int64_t round_began, last_round_began;
};

/** Without the allocations of task_read(), since most of the search's time goes here. */
static bool read_line(const char *path, char *line, size_t room)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, line, room);
	if (size > 0)
		line[size - 1] = '\0';
	return size > 0;
}

/** What the kernel has cut off is in the name of the program, or of its script. */
static bool has_rest_of_name(pid_t pid, const char *name)
{
	g_autofree char *program = task_read_link(pid, "exe");
	g_autofree char *replaced = g_strconcat(name, " (deleted)", NULL);
	if (program && (g_str_equal(text_base_name(program), name) ||
			g_str_equal(text_base_name(program), replaced)))
		return true;
	size_t size = 0;
	g_autofree char *words = task_read(pid, "cmdline", &size);
	for (size_t at = 0; words && at < size; at += strlen(words + at) + 1)
		if (!strncmp(text_base_name(words + at), name, KERNEL_NAME_LENGTH))
			return g_str_equal(text_base_name(words + at), name);
	return false;
}

enum look {
	LOOK_OTHER,
	LOOK_SETTLED, // there is no need to look again
	LOOK_FOUND
};

static enum look look_at(struct name_search *search, pid_t tid)
{
	char path[32], name[64];
	g_snprintf(path, sizeof(path), "/proc/%d/comm", tid);
	if (!read_line(path, name, sizeof(name)))
		return LOOK_OTHER; // its number is taken before it appears
	if (!g_str_equal(name, search->name) &&
	    (strlen(name) != KERNEL_NAME_LENGTH || !g_str_has_prefix(search->name, name) ||
	     !has_rest_of_name(tid, search->name)))
		return LOOK_OTHER;
	struct task_stat stat;
	if (task_find_process(tid, NULL) != tid || !task_read_stat(tid, &stat) || tid == getpid() ||
	    stat.parent == getpid())
		return LOOK_SETTLED;
	const int64_t *given = g_hash_table_lookup(search->given, GINT_TO_POINTER(tid));
	if (given && *given == stat.start_time)
		return LOOK_SETTLED;
	g_hash_table_insert(search->given, GINT_TO_POINTER(tid),
			    g_memdup2(&stat.start_time, sizeof(stat.start_time)));
	return LOOK_FOUND;
}

GArray *name_search_all(struct name_search *search, char **hint)
{
	GArray *found = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GArray) all = tasks_list_processes();
	for (unsigned i = 0; i < all->len; i++)
		if (look_at(search, g_array_index(all, pid_t, i)) == LOOK_FOUND)
			g_array_append_val(found, g_array_index(all, pid_t, i));
	if (found->len)
		return found;
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (unsigned i = 0; i < all->len; i++) {
		struct task_stat stat;
		if (task_read_stat(g_array_index(all, pid_t, i), &stat) &&
		    !g_ptr_array_find_with_equal_func(names, stat.name, g_str_equal, NULL))
			g_ptr_array_add(names, g_strdup(stat.name));
	}
	*hint = nearest_hint(search->name, names);
	return found;
}

static void add_young(struct name_search *search, pid_t first, pid_t last)
{
	for (pid_t tid = MAX(first, last - MOST_YOUNG); tid <= last; tid++)
		g_array_append_vals(search->young,
				    &(struct young_task){ tid, search->stepped, search->stepped },
				    1);
}

static void add_newborn(struct name_search *search)
{
	pid_t newest = task_newest_id();
	bool has_wrapped = newest < search->newest;
	add_young(search, search->newest + 1,
		  has_wrapped ? search->newest + MOST_YOUNG / 2 : newest);
	if (has_wrapped)
		add_young(search, FIRST_REUSED_ID, newest);
	search->newest = newest;
	if (search->young->len > MOST_YOUNG)
		g_array_remove_range(search->young, 0, search->young->len - MOST_YOUNG);
}

/** The pauses between looks grow with a task's age. */
static void look_at_young(struct name_search *search, int64_t now, GArray *found)
{
	unsigned nr_kept = 0;
	for (unsigned i = 0; i < search->young->len; i++) {
		struct young_task task = g_array_index(search->young, struct young_task, i);
		enum look look = LOOK_OTHER;
		if (now - task.seen >= (task.seen - task.born) / 2) {
			look = look_at(search, task.tid);
			if (look == LOOK_FOUND)
				g_array_append_vals(
					found, &(struct named_process){ task.tid, task.seen }, 1);
			task.seen = now;
		}
		if (look == LOOK_OTHER && task.seen - task.born < YOUTH)
			g_array_index(search->young, struct young_task, nr_kept++) = task;
	}
	g_array_set_size(search->young, nr_kept);
}

static gboolean has_gone(void *pid, void *start_time, void *unused)
{
	struct task_stat stat;
	return !task_read_stat(GPOINTER_TO_INT(pid), &stat);
}

static void look_at_old(struct name_search *search, int64_t now, GArray *found)
{
	if (!search->old->len && now - search->round_began >= ROUND_TIME) {
		g_array_unref(search->old);
		search->old = tasks_list_processes();
		search->last_round_began = search->round_began;
		search->round_began = now;
		g_hash_table_foreach_remove(search->given, has_gone, NULL);
	}
	for (unsigned i = 0; i < OLD_PER_STEP && search->old->len; i++) {
		pid_t pid = g_array_index(search->old, pid_t, search->old->len - 1);
		g_array_set_size(search->old, search->old->len - 1);
		if (look_at(search, pid) == LOOK_FOUND)
			g_array_append_vals(
				found, &(struct named_process){ pid, search->last_round_began }, 1);
	}
}

GArray *name_search_step(struct name_search *search, int64_t now)
{
	GArray *found = g_array_new(false, false, sizeof(struct named_process));
	add_newborn(search);
	look_at_young(search, now, found);
	look_at_old(search, now, found);
	search->stepped = now;
	return found;
}

struct name_search *name_search_new(const char *name, GError **error)
{
	if (!*name || *name == '/' || g_str_has_prefix(name, "./")) {
		fail(error, ERROR_USAGE,
		     "--comm takes the name of a process as `ps -e` shows it, not '%s'", name);
		return NULL;
	}
	struct name_search *search = g_new(struct name_search, 1);
	*search = (struct name_search){
		.name = name,
		.given = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.newest = MAX(task_newest_id() - MOST_YOUNG, 0),
		.stepped = clock_now(),
		.young = g_array_new(false, false, sizeof(struct young_task)),
		.old = g_array_new(false, false, sizeof(pid_t)),
		.round_began = clock_now(),
	};
	return search;
}

void name_search_free(struct name_search *search)
{
	g_hash_table_unref(search->given);
	g_array_unref(search->young);
	g_array_unref(search->old);
	g_free(search);
}
