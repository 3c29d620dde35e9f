// The program of copier.bpf.c, loaded into the kernel, with its maps.
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "capture/samplers/bpf/copier.h"
#include "capture/samplers/bpf/scheduler.h"

struct program {
	int fd;
	struct scheduler_watch scheduler;
	struct hints *hints; // shared with the kernel, and with forked children

	// Private.
	struct bpf_object *object;
};

/**
 * Fails if the kernel or the privileges do not allow it. Clear @program even then. Unless @waits is
 * NULL, the programs that watch the scheduler for those options are attached too.
 */
bool program_load(struct program *program, const struct record_options *waits, GError **error);
void program_clear(struct program *program);

/** For a forked child: leaves it only the hints. */
void program_disown(struct program *program);

/** Sets how many bytes a sample may have. */
bool program_set_limit(const struct program *program, uint32_t limit, GError **error);

/** Has the parcels of samples on @cpu written through the event @fd. */
bool program_set_output(const struct program *program, int cpu, int fd, GError **error);
