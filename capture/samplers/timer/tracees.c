#include "capture/samplers/timer/tracees.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/text.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

#define SPARE_DESCRIPTORS 16

// Positions in /proc/PID/stat, counted from the field after the name.
enum {
	STAT_MINOR_FAULTS = 7,
	STAT_MAJOR_FAULTS = 9,
	STAT_STACK_START = 25,
	STAT_CPU = 36,
	NR_STATS
};

void tracees_init(struct tracees *tracees, struct exchange *exchange)
{
	*tracees = (struct tracees){ exchange, g_hash_table_new(NULL, NULL),
				     g_hash_table_new(NULL, NULL),
				     getdtablesize() - SPARE_DESCRIPTORS };
}

struct tracee *tracees_find(const struct tracees *tracees, pid_t tid)
{
	return g_hash_table_lookup(tracees->threads, GINT_TO_POINTER(tid));
}

struct tracee *tracees_add(struct tracees *tracees, pid_t pid, pid_t tid)
{
	struct traced_process *process =
		g_hash_table_lookup(tracees->processes, GINT_TO_POINTER(pid));
	if (!process) {
		process = g_new0(struct traced_process, 1);
		process->pid = pid;
		clock_getcpuclockid(pid, &process->clock);
		g_hash_table_insert(tracees->processes, GINT_TO_POINTER(pid), process);
	}
	struct tracee *tracee = g_new(struct tracee, 1);
	*tracee = (struct tracee){ tid,
				   process,
				   .link.data = tracee,
				   .schedstat = -1,
				   .stat = -1,
				   .changed_at = clock_now() };
	g_queue_push_tail_link(&process->awake, &tracee->link);
	g_hash_table_insert(tracees->threads, GINT_TO_POINTER(tid), tracee);
	return tracee;
}

static GQueue *queue_of(const struct tracee *tracee)
{
	return tracee->is_idle ? &tracee->process->idle : &tracee->process->awake;
}

void tracees_remove(struct tracees *tracees, struct tracee *tracee)
{
	struct traced_process *process = tracee->process;
	g_queue_unlink(queue_of(tracee), &tracee->link);
	g_hash_table_remove(tracees->threads, GINT_TO_POINTER(tracee->tid));
	fd_clear(&tracee->schedstat);
	fd_clear(&tracee->stat);
	g_free(tracee->last_state);
	g_free(tracee);
	if (process->awake.length || process->idle.length)
		return;
	g_hash_table_remove(tracees->processes, GINT_TO_POINTER(process->pid));
	g_clear_pointer(&process->code, g_array_unref);
	g_free(process);
}

void tracee_set_idle(struct tracee *tracee, bool is_idle)
{
	g_queue_unlink(queue_of(tracee), &tracee->link);
	tracee->is_idle = is_idle;
	g_queue_push_tail_link(queue_of(tracee), &tracee->link);
}

/** Opening costs more than reading, so *@fd stays open while descriptors last. */
static bool read_file(const struct tracees *tracees, pid_t tid, const char *name, int *fd,
		      char *text, size_t size)
{
	if (*fd < 0) {
		g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", tid, tid, name);
		*fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	ssize_t length = pread(*fd, text, size - 1, 0);
	if (*fd >= tracees->most_descriptors)
		fd_clear(fd);
	text[MAX(length, 0)] = '\0';
	return length > 0;
}

bool tracee_read_time(const struct tracees *tracees, struct tracee *tracee, int64_t now)
{
	char text[80], *at = text;
	if (!read_file(tracees, tracee->tid, "schedstat", &tracee->schedstat, text, sizeof(text)))
		return false;
	int64_t cpu_time = g_ascii_strtoll(at, &at, 10);
	tracee->queued_time = g_ascii_strtoll(at, &at, 10);
	uint64_t nr_turns = g_ascii_strtoull(at, NULL, 10);
	if (cpu_time == tracee->cpu_time && nr_turns == tracee->nr_turns)
		return false;
	tracee->process->explained += cpu_time - tracee->cpu_time;
	tracee->cpu_time = cpu_time;
	tracee->nr_turns = nr_turns;
	tracee->changed_at = now;
	return true;
}

void tracee_read_state(const struct tracees *tracees, struct tracee *tracee)
{
	char text[1024];
	tracee->is_runnable = false;
	read_file(tracees, tracee->tid, "stat", &tracee->stat, text, sizeof(text));
	char *name = strchr(text, '('), *at = strrchr(text, ')');
	if (!name++ || !at || strlen(at) < strlen(") R"))
		return;
	*at = '\0';
	tracee->is_runnable = at[2] == 'R';
	at += strlen(") R");
	uint64_t stats[NR_STATS];
	for (int i = 1; i < NR_STATS; i++)
		stats[i] = g_ascii_strtoull(at, &at, 10);
	// No code runs from a new mapping without a page fault.
	uint64_t nr_faults = stats[STAT_MINOR_FAULTS] + stats[STAT_MAJOR_FAULTS];
	tracee->process->may_have_new_code |= nr_faults != tracee->nr_faults;
	tracee->nr_faults = nr_faults;
	tracee->stack_start = stats[STAT_STACK_START];
	tracee->cpu = (int32_t)stats[STAT_CPU];
	if (!strncmp(name, tracee->name, sizeof(tracee->name) - 1))
		return;
	g_strlcpy(tracee->name, name, sizeof(tracee->name));
	exchange_put_text(
		tracees->exchange,
		(struct timer_record){ .kind = TASK_NAME, tracee->process->pid, tracee->tid },
		name);
}

pid_t tracer_in_status(const char *status)
{
	return (pid_t)text_number_after(status, "\nTracerPid:", 10);
}

bool thread_ignores(pid_t tid, int number)
{
	g_autofree char *status = task_read(tid, "status", NULL);
	uint64_t bit = (uint64_t)1 << (number - 1);
	bool by_default =
		number == SIGCHLD || number == SIGWINCH || number == SIGURG || number == SIGCONT;
	return text_number_after(status, "\nSigIgn:", 16) & bit ||
	       (by_default && !(text_number_after(status, "\nSigCgt:", 16) & bit));
}
