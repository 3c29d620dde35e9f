// A parcel as the kernel writes it into a ring, and as it goes on to the worker.
#pragma once

#include "capture/samplers/bpf/copier.h"
#include "capture/samplers/perf/perf.h"

#define PARCEL_SAMPLE_TYPE (COMMON_SAMPLE_TYPE | PERF_SAMPLE_IP | PERF_SAMPLE_RAW)

// In a block it has this type, which is none of the kernel's, and the time of its sample.
#define RECORD_PARCEL 0x1000

struct parcel_record {
	struct sample_start start;
	uint32_t raw_size;
	uint8_t raw[]; // a struct parcel, not aligned, and its bytes
};

static inline struct parcel parcel_of(const struct parcel_record *record)
{
	struct parcel parcel;
	memcpy(&parcel, record->raw, sizeof(parcel));
	return parcel;
}

static inline bool parcel_is_report(const struct parcel_record *record)
{
	uint8_t kind = parcel_of(record).kind;
	return kind == PARCEL_WAIT || kind == PARCEL_WAKE;
}
