#include "capture/record/supervisor/pinner.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/thread.h"
#include "base/sorted.h"
#include "capture/record/supervisor/routes.h"
#include "capture/target/clock.h"

#define QUEUE_SIZE (4 * MIB)

enum chore_kind {
	CHORE_MEET,
	CHORE_PIN,
	CHORE_EXEC,
	CHORE_FORK,
	CHORE_DOUBT,
	CHORE_FORWARD,
	CHORE_QUIT
};

struct chore {
	enum chore_kind kind;
	pid_t parent_pid;
	struct notice notice; // to send, or only for its time and pid
	uint64_t size;	      // of a mapping
	char path[];
};

struct pinner {
	struct roster *roster;
	struct meter *meter;
	int channel;
	GAsyncQueue *chores;
	atomic_size_t queued_size;
	GThread *thread;
	GPtrArray *batch; // chores of task events, not yet queued
};

static void meet(struct pinner *pinner, pid_t pid)
{
	if (pid > 0 && roster_add(pinner->roster, pid)) {
		struct notice notice = { .kind = NOTICE_ADOPT, .pid = pid };
		channel_send(pinner->channel, &notice, sizeof(notice), -1);
	}
}

static void pin_mapping(struct pinner *pinner, struct chore *chore)
{
	struct notice *notice = &chore->notice;
	meet(pinner, notice->pid);
	struct view *view = roster_view_of(pinner->roster, notice->pid, notice->time);
	if (!view)
		return;
	struct mapped_place place = { notice->pid, notice->start, chore->size, chore->path, view };
	AUTO_CLOSE int fd = -1;
	for (enum route route = 0; fd < 0 && route < NR_ROUTES; route++)
		fd = route_open(route, &place);
	const struct view *granted = view_for_file(view, fd);
	notice->view = granted->id;
	notice->view_is_guess = granted->is_guess;
	struct stat info;
	if (fd >= 0 && !fstat(fd, &info)) {
		notice->file_device = info.st_dev;
		notice->file_inode = info.st_ino;
		notice->file_size = info.st_size;
		notice->file_mtime = clock_nanoseconds(info.st_mtim);
	}
	channel_send(pinner->channel, notice, sizeof(*notice), fd);
	roster_put_view(pinner->roster, view);
}

static void *run(void *data)
{
	struct pinner *pinner = data;
	setpriority(PRIO_PROCESS, 0, URGENT_NICENESS); // of this thread alone
	for (;;) {
		g_autofree struct chore *chore = g_async_queue_pop(pinner->chores);
		pinner->queued_size -= sizeof(*chore) + strlen(chore->path);
		pid_t pid = chore->notice.pid;
		switch (chore->kind) {
		case CHORE_MEET:
			meet(pinner, pid);
			break;
		case CHORE_PIN:
			pin_mapping(pinner, chore);
			break;
		case CHORE_EXEC:
			roster_add(pinner->roster, pid);
			roster_note_exec(pinner->roster, pid);
			break;
		case CHORE_FORK:
			meet(pinner, chore->parent_pid);
			roster_add_child(pinner->roster, pid, chore->parent_pid);
			meter_note_birth(pinner->meter, pid);
			break;
		case CHORE_DOUBT:
			roster_doubt_all(pinner->roster);
			break;
		case CHORE_FORWARD:
			channel_send(pinner->channel, &chore->notice, sizeof(chore->notice), -1);
			roster_sweep(pinner->roster);
			break;
		case CHORE_QUIT:
			return NULL;
		}
	}
}

static struct chore *new_chore(struct pinner *pinner, struct chore head, const char *path)
{
	size_t length = strlen(path);
	struct chore *chore = g_malloc(sizeof(head) + length + 1);
	*chore = head;
	memcpy(chore->path, path, length + 1);
	pinner->queued_size += sizeof(head) + length;
	return chore;
}

static int compare_times(const void *a, const void *b)
{
	const struct chore *const *first = a, *const *second = b;
	return COMPARE((*first)->notice.time, (*second)->notice.time);
}

void pinner_commit(struct pinner *pinner)
{
	// A process's fork, exec and mappings may have gone to the rings of different CPUs.
	g_ptr_array_sort(pinner->batch, compare_times);
	for (unsigned i = 0; i < pinner->batch->len; i++)
		g_async_queue_push(pinner->chores, pinner->batch->pdata[i]);
	g_ptr_array_set_size(pinner->batch, 0);
}

static void queue(struct pinner *pinner, struct chore chore)
{
	pinner_commit(pinner);
	g_async_queue_push(pinner->chores, new_chore(pinner, chore, ""));
}

struct pinner *pinner_new(struct roster *roster, struct meter *meter, int channel, GError **error)
{
	struct pinner *pinner = g_new0(struct pinner, 1);
	pinner->roster = roster;
	pinner->meter = meter;
	pinner->channel = channel;
	pinner->chores = g_async_queue_new();
	pinner->batch = g_ptr_array_new();
	pinner->thread = thread_start("opar-pin", run, pinner, error);
	if (!pinner->thread)
		g_clear_pointer(&pinner, pinner_free);
	return pinner;
}

void pinner_free(struct pinner *pinner)
{
	if (pinner->thread) {
		queue(pinner, (struct chore){ CHORE_QUIT });
		g_thread_join(pinner->thread);
	}
	g_async_queue_unref(pinner->chores);
	g_ptr_array_unref(pinner->batch);
	g_free(pinner);
}

void pinner_examine(struct pinner *pinner, const struct task_event *event)
{
	struct chore chore = { CHORE_DOUBT, .notice = { NOTICE_FILE, (int64_t)event->time } };
	if (event->kind == TASK_MAPPING) {
		chore.kind = event->mapping.kind == OBJECT_FILE ? CHORE_PIN : CHORE_MEET;
		chore.notice.pid = event->mapping.pid;
		chore.notice.start = event->mapping.start;
		chore.size = event->mapping.size;
	} else if (event->kind == TASK_EXEC) {
		chore.kind = CHORE_EXEC;
		chore.notice.pid = event->name.pid;
	} else if (event->kind == TASK_FORK && event->fork.pid != event->fork.parent_pid) {
		chore.kind = CHORE_FORK;
		chore.notice.pid = event->fork.pid;
		chore.parent_pid = event->fork.parent_pid;
	} else if (event->kind != TASK_LOSS) {
		return;
	}
	const char *path = chore.kind == CHORE_PIN ? event->mapping.path : "";
	if (!pinner_is_behind(pinner))
		g_ptr_array_add(pinner->batch, new_chore(pinner, chore, path));
}

void pinner_announce(struct pinner *pinner, pid_t pid)
{
	if (!pinner_is_behind(pinner))
		queue(pinner, (struct chore){ CHORE_MEET, .notice.pid = pid });
}

bool pinner_knows(struct pinner *pinner, pid_t pid)
{
	return roster_has(pinner->roster, pid);
}

void pinner_forward(struct pinner *pinner, const struct notice *notice)
{
	queue(pinner, (struct chore){ CHORE_FORWARD, .notice = *notice });
}

bool pinner_is_behind(struct pinner *pinner)
{
	return pinner->queued_size > QUEUE_SIZE;
}
