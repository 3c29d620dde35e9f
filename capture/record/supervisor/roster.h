// The processes that the kernel has shown to be part of the target, and their views. One is
// remembered for some seconds after its exit. Safe to use from several threads.
#pragma once

#include "capture/record/protocol.h"
#include "capture/record/supervisor/view.h"

struct roster;

struct roster *roster_new(bool with_arguments);
void roster_free(struct roster *roster);

/** Adds @pid as a process whose past the worker knows. Returns false if it was one already. */
bool roster_add(struct roster *roster, pid_t pid);

/** Adds a new process, in place of any earlier one with its pid. */
void roster_add_child(struct roster *roster, pid_t pid, pid_t parent);

/** Notes the name, cgroup and arguments of @pid, which has just called exec. */
void roster_note_exec(struct roster *roster, pid_t pid);

/** After records were lost, the worker knows no process's past. */
void roster_doubt_all(struct roster *roster);

/** Forgets processes that have exited. Call it often; it acts every few seconds. */
void roster_sweep(struct roster *roster);

bool roster_has(struct roster *roster, pid_t pid);

/** Fills in the facts of REQUEST_DESCRIBE. Returns false if @pid is not in the roster. */
bool roster_describe(struct roster *roster, pid_t pid, struct reply *reply);

/** The view that @pid had at @time or later, or NULL. Give it back with roster_put_view(). */
struct view *roster_view_of(struct roster *roster, pid_t pid, int64_t time);

/** Likewise by its id. */
struct view *roster_find_view(struct roster *roster, uint32_t id);
void roster_put_view(struct roster *roster, struct view *view);

/** Keeps a view for the worker, or stops doing so. */
void roster_hold_view(struct roster *roster, uint32_t id, bool hold);
