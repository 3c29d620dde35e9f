#include "capture/target/lookout.h"

#include "capture/target/tasks.h"

struct task_record {
	struct perf_event_header header;
	int32_t pid, parent_pid, tid;
};

struct comm_record {
	struct perf_event_header header;
	int32_t pid, tid;
	char name[];
};

void lookout_init(struct lookout *lookout)
{
	*lookout = (struct lookout){ .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
				     .fresh_exits = g_array_new(false, false, sizeof(pid_t)),
				     .ripe_exits = g_array_new(false, false, sizeof(pid_t)) };
}

void lookout_clear(struct lookout *lookout)
{
	g_clear_pointer(&lookout->processes, g_hash_table_unref);
	g_clear_pointer(&lookout->fresh_exits, g_array_unref);
	g_clear_pointer(&lookout->ripe_exits, g_array_unref);
}

static struct sighting *find(const struct lookout *lookout, pid_t pid)
{
	return g_hash_table_lookup(lookout->processes, GINT_TO_POINTER(pid));
}

bool lookout_knows(const struct lookout *lookout, pid_t pid)
{
	return find(lookout, pid);
}

struct sighting *lookout_add(struct lookout *lookout, pid_t pid)
{
	struct sighting *sighting = find(lookout, pid);
	if (!sighting) {
		sighting = g_new0(struct sighting, 1);
		sighting->pid = pid;
		g_hash_table_insert(lookout->processes, GINT_TO_POINTER(pid), sighting);
	}
	return sighting;
}

static void keep_latest(int64_t *latest, int64_t time)
{
	*latest = MAX(*latest, time);
}

void lookout_see(struct lookout *lookout, const struct perf_event_header *record, bool is_enclosed)
{
	const struct task_record *task = (const void *)record;
	const struct record_end_fields *end = record_end_fields(record);
	struct sighting *started = NULL;
	lookout->nr_births += record->type == PERF_RECORD_FORK;
	if (record->type == PERF_RECORD_LOST) {
		g_hash_table_remove_all(lookout->processes); // what is missing proves nothing
	} else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
		// It may be read before the exec that led to it, so it too makes a sighting.
		if (end->pid == end->tid)
			keep_latest(&lookout_add(lookout, end->pid)->mapped, end->time);
	} else if (record->type == PERF_RECORD_FORK && task->pid == task->tid) {
		started = lookout_add(lookout, task->pid);
		keep_latest(&started->born, end->time);
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		started = lookout_add(lookout, task->pid);
		if (end->time > started->executed)
			g_strlcpy(started->name, ((const struct comm_record *)record)->name,
				  sizeof(started->name));
		keep_latest(&started->executed, end->time);
	} else if (record->type == PERF_RECORD_EXIT) {
		lookout->nr_exits++;
		if (task->pid == task->tid) {
			keep_latest(&lookout_add(lookout, task->pid)->exited, end->time);
			g_array_append_val(lookout->fresh_exits, task->pid);
		}
	}
	if (started) {
		started->is_enclosed = is_enclosed;
		keep_latest(&lookout->last_start, end->time);
	}
}

bool sighting_is_within_exec(const struct sighting *sighting)
{
	return sighting->executed > MAX(sighting->born, sighting->mapped);
}

bool sighting_has_ended(const struct sighting *sighting)
{
	// An enclosure's events hear of the false exit too, but go on.
	if (sighting->is_enclosed && sighting_is_within_exec(sighting))
		return false;
	// Another thread's exec ends the main one, and then takes its number.
	return sighting->exited > MAX(MAX(sighting->born, sighting->executed), sighting->mapped);
}

static bool is_dropped(const struct sighting *sighting)
{
	return sighting && sighting_has_ended(sighting) && sighting_is_within_exec(sighting);
}

GArray *lookout_end_pass(struct lookout *lookout)
{
	// All that came before an exit has been read once a further pass is over.
	GArray *dropped = g_array_new(false, false, sizeof(struct sighting));
	GArray *ripe = lookout->ripe_exits;
	for (unsigned i = 0; i < ripe->len; i++) {
		const struct sighting *sighting = find(lookout, g_array_index(ripe, pid_t, i));
		if (is_dropped(sighting))
			g_array_append_vals(dropped, sighting, 1);
		if (sighting && sighting_has_ended(sighting))
			g_hash_table_remove(lookout->processes, GINT_TO_POINTER(sighting->pid));
	}
	lookout->ripe_exits = lookout->fresh_exits;
	lookout->fresh_exits = g_array_set_size(ripe, 0);
	return dropped;
}

bool lookout_has_suspect(const struct lookout *lookout)
{
	for (unsigned i = 0; i < lookout->ripe_exits->len; i++)
		if (is_dropped(find(lookout, g_array_index(lookout->ripe_exits, pid_t, i))))
			return true;
	return false;
}

GArray *lookout_list_unseen_family(const struct lookout *lookout, pid_t pid)
{
	GArray *family = tasks_list_family(&pid, 1);
	for (unsigned i = family->len; i-- > 1;)
		if (find(lookout, g_array_index(family, pid_t, i)))
			g_array_remove_index(family, i);
	return family;
}
