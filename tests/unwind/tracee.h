// A program that is run one instruction at a time: under ptrace, or on arm64 under qemu-user.
#pragma once

#include "capture/shared/mapping.h"
#include "capture/unwind/machine_state.h"

struct tracee;

/** Runs @argv until it raises SIGUSR1. */
struct tracee *tracee_start(const struct architecture *architecture, char **argv);
void tracee_end(struct tracee *tracee);

/** Calls @add for each mapping of code. */
void tracee_list_code(struct tracee *tracee, void (*add)(const struct mapping *mapping));

/** Returns false once it has ended. */
bool tracee_step(struct tracee *tracee);

/** Gives the registers, and the stack from the stack pointer up to @end or as far as it goes. */
void tracee_read(struct tracee *tracee, uint64_t end, struct machine_state *state);
