// Feeds a converter made-up records, and compares the samples that come out as text.
// Times are microseconds since START. Process 1 is "init", with /init from 0x1000 to 0x4000.
#pragma once

#include "base/range_map.h"
#include "capture/convert/perf/decoder.h"
#include "capture/convert/perf/record.h"

#define US 1000
#define START (1000 * US)
#define USER PERF_RECORD_MISC_USER
#define KERNEL PERF_RECORD_MISC_KERNEL

enum {
	CPU_EVENT,
	WAIT_EVENT
};

struct bench {
	struct converter *converter;
	struct perf_decoder decoder;
	struct profile *profile;
	GByteArray *body;
	GStringChunk *paths;
	int pinned_files, pinned_processes, objects_added;
	int jit_fd; // or -1
};

void bench_init(int *argc, char ***argv);
void bench_set_up(struct bench *bench, const void *unused);
void bench_tear_down(struct bench *bench, const void *unused);

#define ADD(name)                                                                                  \
	g_test_add("/converter/" #name, struct bench, NULL, bench_set_up, test_##name,             \
		   bench_tear_down)

/** Goes on in a new profile. */
void turn_page(struct bench *bench);

// These add to the body of the next record.
#define PUT(bench, type, ...)                                                                      \
	g_byte_array_append((bench)->body, (const uint8_t *)(type[]){ __VA_ARGS__ },               \
			    sizeof((type[]){ __VA_ARGS__ }))
void put_name(struct bench *bench, const char *name);

void send_body(struct bench *bench, uint32_t type, uint16_t misc);

/** Ends a record other than a sample. */
void send_record(struct bench *bench, uint32_t type, uint16_t misc, int pid, uint64_t time);

void send_chain(struct bench *bench, int event, int pid, uint64_t time, uint16_t mode,
		uint64_t leaf, uint64_t caller);
void send_sample(struct bench *bench, int pid, uint64_t time, uint64_t address);
void send_mapping(struct bench *bench, int pid, uint64_t time, struct range where,
		  const char *path);
void send_name(struct bench *bench, int pid, uint64_t time, const char *name, uint16_t misc);
void send_loss(struct bench *bench, int event, uint64_t time);

/** A fork or an exit, whose parent is init. */
void send_task(struct bench *bench, uint32_t type, int pid, int tid, uint64_t time);

/** Each sample is "TIME[+DURATION*COUNT] THREAD FRAME...|", innermost first. */
void expect(struct bench *bench, const char *wanted);

/** Likewise, after the last record. */
void finish(struct bench *bench, const char *wanted);

bool has_remark(const struct bench *bench, const char *part);
