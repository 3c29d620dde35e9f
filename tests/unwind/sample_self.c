// Linked into an arm64 program, which then writes a perf.data of itself to standard output. An
// emulator has no perf_event_open, but its timer signals carry the same registers.
#include <link.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#ifdef __aarch64__
#define NR_REGISTERS 33
#define RECORD_ATTR 64

extern char **environ;
void sample_self(void);

static void put(const void *data, size_t size)
{
	if (write(STDOUT_FILENO, data, size) != (ssize_t)size)
		_exit(1);
}

static void put_header(uint32_t type, size_t size)
{
	struct perf_event_header header = { type, PERF_RECORD_MISC_USER, sizeof(header) + size };
	put(&header, sizeof(header));
}

static int put_mappings(struct dl_phdr_info *object, size_t size, void *user)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		struct {
			uint64_t pids, start, size, offset;
			char path[1024];
		} mapping = { 0, object->dlpi_addr + segment->p_vaddr, segment->p_memsz,
			      segment->p_offset };
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    readlink("/proc/self/exe", mapping.path, sizeof(mapping.path) - 1) < 0)
			continue;
		put_header(PERF_RECORD_MMAP, sizeof(mapping));
		put(&mapping, sizeof(mapping));
	}
	return 1;
}

static void put_sample(int number, siginfo_t *info, void *context)
{
	const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
	uint64_t abi = PERF_SAMPLE_REGS_ABI_64, size = (uintptr_t)environ - machine->sp;
	put_header(PERF_RECORD_SAMPLE, (5 + NR_REGISTERS) * sizeof(uint64_t) + size);
	put(&machine->pc, sizeof(uint64_t));
	put(&(uint64_t){ 0 }, sizeof(uint64_t));
	put(&abi, sizeof(abi));
	put(machine->regs, NR_REGISTERS * sizeof(uint64_t));
	put(&size, sizeof(size));
	put((void *)machine->sp, size);
	put(&size, sizeof(size));
}

void sample_self(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.sample_regs_user = ((uint64_t)1 << NR_REGISTERS) - 1,
	};
	put("PERFILE2\x10\0\0\0\0\0\0", 16);
	put_header(RECORD_ATTR, sizeof(attr));
	put(&attr, sizeof(attr));
	dl_iterate_phdr(put_mappings, NULL);
	sigaction(SIGPROF,
		  &(struct sigaction){ .sa_sigaction = put_sample, .sa_flags = SA_SIGINFO }, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
}
#endif
