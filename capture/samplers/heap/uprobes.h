// Attaches BPF programs to instructions of a process.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct uprobe_places {
	pid_t pid;
	int file;
	const uint64_t *offsets; // of functions, in that
	uint32_t count;
	bool is_return;
	unsigned attach_type; // that the program was loaded for
};

/** What a program must be loaded for, or 0, to be attached to @processes, of pid_t. */
unsigned uprobes_attach_type(const GArray *processes);

/** Adds to @descriptors, of int, those that keep the probes in place. A process may have gone. */
bool uprobes_add(GArray *descriptors, const struct uprobe_places *places, int program,
		 GError **error);

void uprobes_close(const GArray *descriptors);
