// Nothing samples here, but `record --ssh` checks its options before it passes them on.
#include "capture/samplers/sampler.h"

const char *sampler_name(unsigned index)
{
	static const char *const names[] = { "bpf", "perf", "timer" };
	return index < G_N_ELEMENTS(names) ? names[index] : NULL;
}
