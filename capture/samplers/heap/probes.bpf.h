// What probes.bpf.c and the recorder agree on, besides the records.
#pragma once

#include "capture/samplers/heap/records.h"

#define PROBES_RING_SIZE (16 << 20)
#define LIMIT_PROBED_BLOCKS (1 << 18) // sampled, and not yet freed
