// A piece as the kernel writes it into a ring, and as it goes on to the worker.
#pragma once

#include "capture/samplers/bpf/copier.h"
#include "capture/samplers/perf/perf.h"

#define PIECE_SAMPLE_TYPE (COMMON_SAMPLE_TYPE | PERF_SAMPLE_IP | PERF_SAMPLE_RAW)

// In a block it has this type, which is none of the kernel's, and the time of its sample.
#define RECORD_PIECE 0x1000

struct piece_record {
	struct sample_start start;
	uint32_t raw_size;
	uint8_t raw[]; // a struct piece, not aligned, and its bytes
};

static inline struct piece piece_of(const struct piece_record *record)
{
	struct piece piece;
	memcpy(&piece, record->raw, sizeof(piece));
	return piece;
}

static inline bool piece_is_report(const struct piece_record *record)
{
	uint8_t kind = piece_of(record).kind;
	return kind == PIECE_WAIT || kind == PIECE_WAKE;
}
