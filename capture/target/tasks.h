// Which processes and threads exist, according to /proc. Lists are arrays of pid_t.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define LIMIT_ARGUMENTS_SIZE (16 * 1024) // of a command line that is stored

struct task_stat {
	char name[64];
	char state;   // 'R', 'S', 'Z'...
	bool is_fork; // it has not called exec
	pid_t parent;
	int cpu;	    // on which it ran last, or -1
	int64_t start_time; // nanoseconds since boot
	// Nanoseconds used, by itself and by the children that it has waited for.
	int64_t kernel_time, children_user_time, children_kernel_time;
};

struct thread_stat {
	pid_t tid;
	struct task_stat stat;
};

/** Returns the file /proc/@tid/@name, which the caller frees, or NULL. @size may be NULL. */
char *task_read(pid_t tid, const char *name, size_t *size);

/** Returns where the link /proc/@tid/@name leads, which the caller frees, or NULL. */
char *task_read_link(pid_t tid, const char *name);

/** The numbers, as uint32_t, on the line @key of a "status" file, which may be NULL. */
GArray *task_status_numbers(const char *status, const char *key);

/** Returns false if the thread or process @tid has gone. */
bool task_read_stat(pid_t tid, struct task_stat *stat);

/** Returns -1 if it has gone. */
int task_last_cpu(pid_t tid);

/** Whether the thread @tid has gone, or only waits to be reaped. */
bool task_has_exited(pid_t tid);

/** As task_read_stat(), with the times of all threads, which is slow when they are many. */
bool task_read_process_stat(pid_t pid, struct task_stat *stat);

/** The CPU time of all threads of @pid, which is finer than that of "stat"; or -1. */
int64_t task_cpu_time(pid_t pid);

/** Copies what @tid has at @address. Returns how much, and sets errno if that is 0. */
size_t task_read_memory(pid_t tid, uint64_t address, void *bytes, size_t size);

/** The unit of the times in /proc. */
int64_t proc_tick(void);

/** The process to which @tid belongs, or 0 with an error saying that there is none. */
pid_t task_find_process(pid_t tid, GError **error);

/** Likewise for each of @tids. Returns NULL if one has no process. */
GArray *tasks_find_processes(const pid_t *tids, unsigned nr_tids, GError **error);

/** A thread of @pid that has not exited, the main one if possible, or 0. */
pid_t task_find_live_thread(pid_t pid);

/** Whether this process is in the first PID namespace, whose IDs the kernel uses itself. */
bool task_ids_are_global(void);

/** The ID that was last given to a thread or process, or 0. */
pid_t task_newest_id(void);

GArray *tasks_list_processes(void);

/** Empty if the process has gone. It may hold a main thread that has exited. */
GArray *tasks_list_threads(pid_t pid);

/** Returns a struct thread_stat for each thread of @pid. */
GArray *tasks_read_threads(pid_t pid);

/** The processes @pids and their descendants, parents first, without the calling process. */
GArray *tasks_list_family(const pid_t *pids, unsigned nr_pids);
