// What is read from a stopped thread for a sample: its registers, its stack, its Python frames,
// and any new code.
#pragma once

#include "capture/samplers/timer/tracees.h"

/** Tells of the executable mappings that the process of @tracee has gained. */
void snapshot_code(struct exchange *exchange, const struct tracee *tracee);

/**
 * Makes @record a sample without weight, followed by at most @stack_size bytes. @registers is NULL
 * if they are unknown. Tells of new code first.
 */
void snapshot_take(struct exchange *exchange, const struct tracee *tracee,
		   const struct registers *registers, size_t stack_size,
		   struct timer_record *record);
