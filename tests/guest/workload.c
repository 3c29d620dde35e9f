// Usage: workload stacks|calls|disk|network|bpf|bystander SECONDS
// Spends that much CPU time in one kind of place.
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile unsigned sink;

// A leaf keeps its return address in the link register.
static KEEP void leaf(unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++)
		sink += i;
}

static KEEP int compare(const void *a, const void *b)
{
	leaf(2000);
	return *(const int *)a - *(const int *)b;
}

static KEEP void through_libc(void)
{
	int numbers[64] = { 0 };
	qsort(numbers, 64, sizeof(*numbers), compare);
}

static KEEP void handler(int number)
{
	leaf(400000);
}

static KEEP void through_signal(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

static KEEP void into_vdso(void)
{
	struct timespec now;
	for (int i = 0; i < 3000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static KEEP void stacks(void)
{
	through_libc();
	through_signal();
	into_vdso();
}

static KEEP void calls(void)
{
	leaf(200000);
	syscall(SYS_getppid);
}

static KEEP void disk(void)
{
	static char block[1 << 20] __attribute__((aligned(4096)));
	int fd = open("/dev/ram0", O_WRONLY | O_DIRECT);
	if (write(fd, block, sizeof(block)) < 0)
		err(1, "/dev/ram0");
	close(fd);
}

// The loopback device delivers in a soft interrupt.
static KEEP void network(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	if (bind(fd, (struct sockaddr *)&address, size) ||
	    getsockname(fd, (struct sockaddr *)&address, &size) ||
	    connect(fd, (struct sockaddr *)&address, size))
		err(1, "loopback");
	for (char byte = 0; byte < 100; byte++)
		if (send(fd, &byte, 1, 0) < 0 || recv(fd, &byte, 1, 0) < 0)
			err(1, "loopback");
	close(fd);
}

static int load_bpf_program(void)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 200 },
		{ .code = BPF_ALU64 | BPF_SUB | BPF_K, .imm = 1 },
		{ .code = BPF_JMP | BPF_JNE | BPF_K, .off = -2 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				.insn_cnt = sizeof(code) / sizeof(*code),
				.insns = (uintptr_t)code,
				.license = (uintptr_t) "MIT",
				.prog_name = "count_down" };
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
}

static KEEP void bpf(void)
{
	static int program;
	static char packet[64];
	if (!program)
		program = load_bpf_program();
	union bpf_attr run;
	memset(&run, 0, sizeof(run));
	run.test.prog_fd = program;
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 10000;
	if (program < 0 || syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
		err(1, "bpf");
}

static struct perf_event_header *watch_mappings(int with_build_ids)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.mmap = 1,
					.mmap2 = 1,
					.build_id = with_build_ids };
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (fd < 0 && with_build_ids && errno == EINVAL) // before Linux 5.12
		return NULL;
	size_t page = getpagesize();
	char *ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		err(1, "perf_event_open");
	return (struct perf_event_header *)(ring + page);
}

static const char *judge_mapping(const struct perf_event_header *record)
{
	if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY),
		 0) == MAP_FAILED ||
	    record->type != PERF_RECORD_MMAP2)
		errx(1, "no record of a mapping");
	return record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID ? "corrupt" : "intact";
}

// Stands for a perf that asks for no build IDs: first as things are, then beside an event that
// does.
static void bystander(void)
{
	puts(judge_mapping(watch_mappings(0)));
	const struct perf_event_header *record = watch_mappings(0);
	watch_mappings(1);
	puts(judge_mapping(record));
	exit(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*step)(void);
	} kinds[] = {
		{ "stacks", stacks },	{ "calls", calls }, { "disk", disk },
		{ "network", network }, { "bpf", bpf },	    { "bystander", bystander },
	};
	for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		double end = (double)clock() + strtod(argv[2], NULL) * CLOCKS_PER_SEC;
		while ((double)clock() < end)
			kinds[i].step();
		return 0;
	}
	errx(2, "usage: workload KIND SECONDS");
}
