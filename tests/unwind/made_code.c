// Spends its time in code that it makes. The argument says which, and what the jitdump tells of it.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SPIN 0x48, 0x89, 0xf9, 0x48, 0xff, 0xc9, 0x75, 0xfb // mov %rdi, %rcx; 1: dec %rcx; jnz 1b

// It spins at every stage of push %rbp; mov %rsp, %rbp; pop %rbp; ret.
static const uint8_t framed[] = { SPIN, 0x55, SPIN, 0x48, 0x89, 0xe5, SPIN, 0x5d, SPIN, 0xc3 };

// The same, called by made code: push %rbp; mov %rsp, %rbp; call 1f; pop %rbp; ret; 1:
static const uint8_t outer[] = { 0x55, 0x48, 0x89, 0xe5, 0xe8, 2, 0, 0, 0, 0x5d, 0xc3 };

// Only its rules tell the size of its frame: sub %rsi, %rsp; add %rsi, %rsp; ret.
static const uint8_t ruled[] = { 0x48, 0x29, 0xf4, SPIN, 0x48, 0x01, 0xf4, 0xc3 };
#define FRAME_SIZE 40
// clang-format off
static const uint8_t eh_frame[] = {
	20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
	20, 0, 0, 0, 28, 0, 0, 0, -48, -1, -1, -1, sizeof(ruled), 0, 0, 0, 0,
	0x43, 0x0a, 0x0e, FRAME_SIZE + 8, 0x4b, 0x0b, 0,
};
// clang-format on

static FILE *dump;

static void put(uint64_t number, size_t size)
{
	fwrite(&number, size, 1, dump);
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static void put_header(uint32_t type, size_t size)
{
	put(type, 4);
	put(16 + size, 4);
	put(read_clock(CLOCK_MONOTONIC), 8);
}

static void announce(const void *code, size_t size, int with_rules)
{
	char name[32];
	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	dump = fopen(name, "w+");
	fwrite((uint32_t[10]){ 0x4a695444, 1, 40, 62, 0, getpid() }, 40, 1, dump);
	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		_exit(1);
	if (with_rules) {
		put_header(4, 24 + sizeof(eh_frame));
		fwrite((uint64_t[3]){ sizeof(eh_frame) }, 24, 1, dump);
		fwrite(eh_frame, sizeof(eh_frame), 1, dump);
	}
	put_header(0, 40 + sizeof("made") + size);
	fwrite((uint64_t[5]){ 0, (uintptr_t)code, (uintptr_t)code, size, 1 }, 40, 1, dump);
	fwrite("made", sizeof("made"), 1, dump);
	fwrite(code, size, 1, dump);
	fflush(dump);
}

__attribute__((noipa)) static void caller(void (*made)(long, long))
{
	while (read_clock(CLOCK_PROCESS_CPUTIME_ID) < 150000000)
		made(1000000, FRAME_SIZE);
}

int main(int argc, char **argv)
{
	int is_framed = !strncmp(argv[1], "framed", 6);
	size_t size = is_framed ? sizeof(framed) : sizeof(ruled);
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, is_framed ? framed : ruled, size);
	if (!strcmp(argv[1], "nested-unseen"))
		memcpy(mempcpy(code, outer, sizeof(outer)), framed, sizeof(framed));
	if (!strstr(argv[1], "unseen"))
		announce(code, size, !strcmp(argv[1], "ruled"));
	caller(code);
	return 0;
}
