// The registers that the kernel saved when a thread entered it, as a BPF program has copied them.
#pragma once

#include "capture/samplers/bpf/wait_parcel.h"
#include "capture/unwind/machine_state.h"

/** Sets the registers of @state, whose architecture may be NULL. */
static inline void saved_registers_load(struct machine_state *state,
					const uint64_t words[SAVED_WORDS])
{
	// By bit of sample_regs_user, the place in x86-64's pt_regs. On arm64 the two are the same.
	static const uint8_t x86_places[] = {
		10, 5, 11, 12, 13, 14, 4, 19, 16, [16] = 9, 8, 7, 6, 3, 2, 1, 0
	};
	const struct architecture *architecture = state->architecture;
	for (unsigned bit = 0; architecture && bit < architecture->nr_sampled; bit++)
		if (architecture->sampled[bit] != NO_REGISTER)
			machine_set(
				state, architecture->sampled[bit],
				words[architecture->link == NO_REGISTER ? x86_places[bit] : bit]);
}
