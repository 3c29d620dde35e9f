// What the recorder is told of a heap, by the preloaded library or by the probes in the kernel, and
// how both choose their samples. It needs no C library.
//
// Sampled bytes lie at exponential distances, so an allocation of n bytes is sampled with the
// chance 1 - exp(-n / period), whatever came before it. A record says what its own chance was.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HEAP_NR_PRESERVED 12 // registers that a call leaves as they were, on any architecture
#define HEAP_MOST_THINNING 40

enum heap_record_kind {
	HEAP_RECORD_ALLOCATION = 1, // a struct heap_sample
	HEAP_RECORD_RELEASE,
	HEAP_RECORD_HELLO,	   // this program's allocations are seen
	HEAP_RECORD_OWN_ALLOCATOR, // they are not, since it has its own malloc
};

struct heap_record {
	uint64_t time, address;
	int32_t pid, tid;
	uint32_t kind;	   // enum heap_record_kind
	uint32_t nr_bytes; // after a struct heap_sample
};

/** Its chance was (1 - exp(-reach / period)) / 2^halvings. */
struct heap_odds {
	uint64_t reach;
	uint32_t halvings;
};

struct heap_sample {
	struct heap_record record;
	uint64_t size, reach;
	uint16_t halvings;
	uint16_t has_python; // its frames were looked for, and are the bytes after the stack
	uint32_t stack_size;

	// As they are when the allocator returns. The preserved ones go by rising DWARF number.
	uint64_t pc, sp, preserved[HEAP_NR_PRESERVED];
	uint8_t bytes[];
};

/** Shared with the target, which may write anything here. */
struct heap_control {
	uint64_t period, seed;
	uint32_t stack_limit;
	uint16_t is_on;
	uint16_t is_traced; // by the timer sampler, which learns of mappings only at stops
	uint64_t pid_space_device, pid_space_inode; // for the probes; 0 for the machine's own
	uint64_t nr_lost_samples, nr_lost_releases;
};

/** The distance to the next sampled byte. Integers leave the program's floating point alone. */
static inline uint64_t heap_distance(uint32_t random, uint64_t period)
{
	// The uniform number is (2 * random + 1) / 2^33, and then a mantissa in [1, 2) and a power.
	uint64_t mantissa = 2 * (uint64_t)random + 1, power = 1;
	for (unsigned step = 32; step; step /= 2) {
		uint64_t shift = ((mantissa >> (33 - step)) - 1) >> 63 ? step : 0;
		mantissa <<= shift;
		power += shift;
	}
	mantissa >>= 1;
	// Each squaring gives one more bit of the logarithm.
	uint64_t fraction = 0;
	for (unsigned i = 0; i < 24; i++) {
		mantissa = mantissa * mantissa >> 31;
		uint64_t bit = mantissa >> 32;
		fraction = 2 * fraction + bit;
		mantissa >>= bit;
	}
	uint64_t natural = ((power << 24) - fraction) * 2977044472U >> 32; // ln 2 * 2^32
	return natural * period >> 24;
}

/** Thins samples as a period of 2^@thinning times the length would, so large blocks go last. */
static inline struct heap_odds heap_thin(uint64_t size, uint32_t thinning)
{
	struct heap_odds odds = { size, thinning };
	for (unsigned step = 32; step; step /= 2) {
		if (odds.halvings >= step && odds.reach >> step) {
			odds.reach >>= step;
			odds.halvings -= step;
		}
	}
	return odds;
}

static inline bool heap_odds_keep(struct heap_odds odds, uint64_t distance, uint64_t random)
{
	return distance < odds.reach && !(random & (((uint64_t)1 << odds.halvings) - 1));
}

/** What counts as asked for, once xallocx has returned @result, which is at least @size. */
static inline uint64_t heap_resized(uint64_t size, uint64_t extra, uint64_t result)
{
	return result - size < extra ? result : size + extra;
}

/** Nothing until half of @room is @used, and then ever more, so that it does not run out. */
static inline uint32_t heap_thinning(uint64_t used, uint64_t room)
{
	uint64_t thinning = used < room / 2 ? 0 : 1 + (used - room / 2) * 64 / room;
	return thinning < HEAP_MOST_THINNING ? (uint32_t)thinning : HEAP_MOST_THINNING;
}
