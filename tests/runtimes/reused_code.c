// Emits two functions at one address in turn, and tells of them in a jitdump.
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const uint8_t loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

static uint64_t now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void emit(FILE *dump, void *code, const char name[8], uint32_t line)
{
	struct {
		uint32_t type, size;
		uint64_t time, code, count, address;
		uint32_t line, column;
		char file[8];
	} lines = {
		2, sizeof(lines), now(CLOCK_MONOTONIC), (uintptr_t)code, 1, (uintptr_t)code, line,
		0, "app.js"
	};
	struct {
		uint32_t type, size;
		uint64_t time, pids, address, code, code_size, serial;
		char name[8], bytes[16];
	} load = { 0,	       sizeof(load), lines.time,   getpid() * 0x100000001,
		   lines.code, lines.code,   sizeof(loop), line };
	// The code must end the record, for perf inject.
	load.size = offsetof(typeof(load), bytes) + sizeof(loop);
	memcpy(load.name, name, sizeof(load.name));
	memcpy(load.bytes, loop, sizeof(loop));
	memcpy(code, loop, sizeof(loop));
	fwrite(&lines, sizeof(lines), 1, dump);
	fwrite(&load, load.size, 1, dump);
}

__attribute__((noinline)) static void run_until(void *code, uint64_t milliseconds)
{
	while (now(CLOCK_THREAD_CPUTIME_ID) < milliseconds * 1000000)
		((void (*)(long))code)(3000000);
}

int main(void)
{
	char path[64];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");
	setvbuf(dump, NULL, _IONBF, 0);
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return 1;
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62 };
	fwrite(header, sizeof(header), 1, dump);
	emit(dump, code, "earlier", 10);
	run_until(code, 100);
	emit(dump, code, "later\0\0", 20);
	run_until(code, 400);
	return fclose(dump);
}
