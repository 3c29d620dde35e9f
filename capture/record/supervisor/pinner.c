#include "capture/record/supervisor/pinner.h"

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "capture/record/supervisor/routes.h"
#include "capture/shared/provider.h"
#include "capture/target/clock.h"
#include "capture/target/lookout.h"

#define QUEUE_SIZE (4 * MIB)

struct task_record {
	struct perf_event_header header;
	int32_t pid, parent_pid; // a COMM record has only the first
};

struct mmap2_record {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t start, size, offset;
	uint8_t identity[24];
	uint32_t protection, flags;
	char path[];
};

enum chore_kind {
	CHORE_EXAMINE,
	CHORE_ANNOUNCE,
	CHORE_FORWARD,
	CHORE_QUIT
};

struct chore {
	enum chore_kind kind;
	uint32_t size;
	uint64_t data[];
};

struct pinner {
	struct roster *roster;
	int channel;
	GAsyncQueue *chores;
	atomic_size_t queued_size;
	GThread *thread;
	GPtrArray *batch; // chores that examine records, not yet queued
};

static int64_t record_time(const struct perf_event_header *record)
{
	return record_end_fields(record)->time;
}

static void meet(struct pinner *pinner, pid_t pid)
{
	if (pid > 0 && roster_add(pinner->roster, pid)) {
		struct notice notice = { .kind = NOTICE_ADOPT, .pid = pid };
		channel_send(pinner->channel, &notice, sizeof(notice), -1);
	}
}

static void pin_mapping(struct pinner *pinner, const struct mmap2_record *record)
{
	int64_t time = record_time(&record->header);
	meet(pinner, record->pid);
	if (mapping_kind(record->path) != OBJECT_FILE)
		return;
	struct view *view = roster_view_of(pinner->roster, record->pid, time);
	if (!view)
		return;
	struct mapped_place place = { record->pid, record->start, record->size, record->path,
				      view };
	AUTO_CLOSE int fd = -1;
	for (enum route route = 0; fd < 0 && route < NR_ROUTES; route++)
		fd = route_open(route, &place);
	const struct view *granted = view_for_file(view, fd);
	struct notice notice = { .kind = NOTICE_FILE,
				 .time = time,
				 .pid = record->pid,
				 .start = record->start,
				 .view = granted->id,
				 .view_is_guess = granted->is_guess };
	struct stat info;
	if (fd >= 0 && !fstat(fd, &info)) {
		notice.file_device = info.st_dev;
		notice.file_inode = info.st_ino;
		notice.file_size = info.st_size;
		notice.file_mtime = clock_nanoseconds(info.st_mtim);
	}
	channel_send(pinner->channel, &notice, sizeof(notice), fd);
	roster_put_view(pinner->roster, view);
}

static void examine(struct pinner *pinner, const struct perf_event_header *record)
{
	const struct task_record *task = (const void *)record;
	switch (record->type) {
	case PERF_RECORD_MMAP2:
		pin_mapping(pinner, (const void *)record);
		break;
	case PERF_RECORD_COMM:
		roster_add(pinner->roster, task->pid);
		roster_note_exec(pinner->roster, task->pid);
		break;
	case PERF_RECORD_FORK:
		meet(pinner, task->parent_pid);
		roster_add_child(pinner->roster, task->pid, task->parent_pid);
		break;
	default:
		roster_doubt_all(pinner->roster);
	}
}

static void *run(void *data)
{
	struct pinner *pinner = data;
	for (;;) {
		g_autofree struct chore *chore = g_async_queue_pop(pinner->chores);
		pinner->queued_size -= sizeof(*chore) + chore->size;
		switch (chore->kind) {
		case CHORE_EXAMINE:
			examine(pinner, (const void *)chore->data);
			break;
		case CHORE_ANNOUNCE:
			meet(pinner, (pid_t)chore->data[0]);
			break;
		case CHORE_FORWARD:
			channel_send(pinner->channel, chore->data, chore->size, -1);
			roster_sweep(pinner->roster);
			break;
		case CHORE_QUIT:
			return NULL;
		}
	}
}

static struct chore *new_chore(struct pinner *pinner, enum chore_kind kind, const void *data,
			       size_t size)
{
	struct chore *chore = g_malloc(sizeof(*chore) + size);
	*chore = (struct chore){ kind, size };
	memcpy(chore->data, data, size);
	pinner->queued_size += sizeof(*chore) + size;
	return chore;
}

static int compare_times(const void *a, const void *b)
{
	int64_t first = record_time((const void *)(*(struct chore *const *)a)->data);
	int64_t second = record_time((const void *)(*(struct chore *const *)b)->data);
	return (first > second) - (first < second);
}

void pinner_commit(struct pinner *pinner)
{
	// A process's fork, exec and mappings may have gone to the rings of different CPUs.
	g_ptr_array_sort(pinner->batch, compare_times);
	for (unsigned i = 0; i < pinner->batch->len; i++)
		g_async_queue_push(pinner->chores, pinner->batch->pdata[i]);
	g_ptr_array_set_size(pinner->batch, 0);
}

static void queue(struct pinner *pinner, enum chore_kind kind, const void *data, size_t size)
{
	pinner_commit(pinner);
	g_async_queue_push(pinner->chores, new_chore(pinner, kind, data, size));
}

struct pinner *pinner_new(struct roster *roster, int channel)
{
	struct pinner *pinner = g_new0(struct pinner, 1);
	pinner->roster = roster;
	pinner->channel = channel;
	pinner->chores = g_async_queue_new();
	pinner->batch = g_ptr_array_new();
	pinner->thread = g_thread_new("opar-pin", run, pinner);
	return pinner;
}

void pinner_free(struct pinner *pinner)
{
	queue(pinner, CHORE_QUIT, "", 0);
	g_thread_join(pinner->thread);
	g_async_queue_unref(pinner->chores);
	g_ptr_array_unref(pinner->batch);
	g_free(pinner);
}

static bool is_of_interest(const struct perf_event_header *record)
{
	const struct task_record *task = (const void *)record;
	return record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_LOST ||
	       (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) ||
	       (record->type == PERF_RECORD_FORK && task->pid != task->parent_pid);
}

void pinner_examine(struct pinner *pinner, const struct perf_event_header *record)
{
	if (is_of_interest(record) && !pinner_is_behind(pinner))
		g_ptr_array_add(pinner->batch,
				new_chore(pinner, CHORE_EXAMINE, record, record->size));
}

void pinner_announce(struct pinner *pinner, pid_t pid)
{
	if (!pinner_is_behind(pinner))
		queue(pinner, CHORE_ANNOUNCE, &(uint64_t){ pid }, sizeof(uint64_t));
}

void pinner_forward(struct pinner *pinner, const struct notice *notice)
{
	queue(pinner, CHORE_FORWARD, notice, sizeof(*notice));
}

bool pinner_is_behind(struct pinner *pinner)
{
	return pinner->queued_size > QUEUE_SIZE;
}
