// The programs of waits.bpf.h: choosing and attaching them, and asking what they know.
#pragma once

#include "capture/record/plan.h"
#include "capture/shared/open_wait.h"

struct bpf_object;

struct scheduler_watch {
	int on_leave; // the program for the event of context switches; 0 if waits are not watched

	// Private.
	int threads, settings;			       // maps
	struct bpf_link *on_return, *on_wake, *lister; // NULL unless attached
};

/** Before @object is loaded: leaves out the programs that @options, which may be NULL, do not need.
 */
void scheduler_watch_choose(struct bpf_object *object, const struct record_options *options);

/** After it is loaded. Returns false if this kernel has no place for them. Clear @watch even then.
 */
bool scheduler_watch_attach(struct scheduler_watch *watch, struct bpf_object *object,
			    const struct record_options *options);
void scheduler_watch_clear(struct scheduler_watch *watch);

/** For a forked child: closes its descriptors, and leaves the programs attached. */
void scheduler_watch_disown(struct scheduler_watch *watch);

/** Takes the threads of @processes, of pid_t, that are off their CPUs to be waiting from now on. */
void scheduler_watch_adopt(const struct scheduler_watch *watch, const GArray *processes);

/** Returns a struct open_wait for each thread that is off its CPU. */
GArray *scheduler_watch_list(const struct scheduler_watch *watch);

/** When @tid left its CPU, or 0 if it runs. */
uint64_t scheduler_watch_since(const struct scheduler_watch *watch, pid_t tid);
