// Tells the converter about a process that was there before its records, from /proc.
#pragma once

#include "capture/convert/converter.h"
#include "capture/record/worker/requests.h"

/** Adds the threads and mappings of @pid, unless it has gone. */
void adopt_process(struct converter *converter, struct requests *requests, pid_t pid);

/** Adds the threads of @pid that are blocked now, which may never switch while we watch. */
void adopt_waiting_threads(struct converter *converter, struct requests *requests, pid_t pid);
void adopt_waiting_thread(struct converter *converter, struct requests *requests, pid_t pid,
			  pid_t tid);

/** Does a provider's read_process. */
void adopt_read_process(struct requests *requests, pid_t pid, struct process_state *state);
