#include "tests/unwind/tracee.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/elf/identity.h"
#include "base/os/file.h"

#define STACK_SIZE (1 << 20)
#define STUB_READ_SIZE 1024
#define STUB_SOCKET "stub.socket"

struct tracee {
	const struct architecture *architecture;
	const char *program;
	pid_t pid;
	FILE *stub; // of qemu, which speaks gdb's protocol; or NULL
	char reply[2 * STUB_READ_SIZE + 16];
	uint8_t stack[STACK_SIZE];
};

static const char *ask_stub(struct tracee *tracee, const char *request)
{
	uint8_t sum = 0;
	for (const char *at = request; *at; at++)
		sum += *at;
	dprintf(fileno(tracee->stub), "+$%s#%02x", request, sum);
	if (fscanf(tracee->stub, "%*[^$]$%2060[^#]#%*2c", tracee->reply) != 1)
		*tracee->reply = '\0';
	return tracee->reply;
}

static size_t from_hex(const char *hex, uint8_t *bytes, size_t capacity)
{
	size_t size = 0;
	for (; size < capacity && hex[0] && hex[1]; hex += 2)
		bytes[size++] = g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]);
	return size;
}

static void start_emulated(struct tracee *tracee, char **argv)
{
	unlink(STUB_SOCKET);
	if (!(tracee->pid = fork())) {
		execlp("qemu-aarch64", "qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-g",
		       STUB_SOCKET, argv[0], argv[1], NULL);
		_exit(127);
	}
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	struct sockaddr_un address = { AF_UNIX, STUB_SOCKET };
	while (connect(fd, (struct sockaddr *)&address, sizeof(address))) {
		g_assert(!waitpid(tracee->pid, NULL, WNOHANG));
		g_usleep(5000);
	}
	tracee->stub = fdopen(fd, "r");
	g_assert(*ask_stub(tracee, "c") == 'T');
}

static void start_native(struct tracee *tracee, char **argv)
{
	if (!(tracee->pid = fork())) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execv(argv[0], argv);
		_exit(127);
	}
	int status;
	while (waitpid(tracee->pid, &status, 0) > 0 && WSTOPSIG(status) != SIGUSR1) {
		g_assert(WIFSTOPPED(status));
		ptrace(PTRACE_SETOPTIONS, tracee->pid, 0, PTRACE_O_EXITKILL);
		ptrace(PTRACE_CONT, tracee->pid, 0, 0);
	}
}

struct tracee *tracee_start(const struct architecture *architecture, char **argv)
{
	// The two take turns, which is several times as fast on one CPU.
	cpu_set_t one = { 0 };
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	struct tracee *tracee = g_new0(struct tracee, 1);
	tracee->architecture = architecture;
	tracee->program = argv[0];
	(architecture->link == NO_REGISTER ? start_native : start_emulated)(tracee, argv);
	return tracee;
}

void tracee_end(struct tracee *tracee)
{
	kill(tracee->pid, SIGKILL);
	waitpid(tracee->pid, NULL, 0);
	if (tracee->stub)
		fclose(tracee->stub);
	g_free(tracee);
}

/** The emulated program is static, and lies where it was linked. */
static void list_segments(const char *path, void (*add)(const struct mapping *mapping))
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	g_autoptr(ElfIdentity) identity = elf_identity_read(fd, NULL);
	const struct load_segment *code =
		&g_array_index(identity->segments, struct load_segment, 0);
	add(&(struct mapping){ OBJECT_FILE, .start = code->address, .size = code->size,
			       .offset = code->offset, .path = path });
}

void tracee_list_code(struct tracee *tracee, void (*add)(const struct mapping *mapping))
{
	if (tracee->stub) {
		list_segments(tracee->program, add);
		return;
	}
	g_autofree char *name = g_strdup_printf("/proc/%d/maps", tracee->pid);
	FILE *maps = fopen(name, "r");
	for (char line[4200], access[5], path[4096]; fgets(line, sizeof(line), maps);) {
		unsigned long long start, end, offset;
		if (sscanf(line, "%llx-%llx %4s %llx %*s %*s %4095[^\n]", &start, &end, access,
			   &offset, path) == 5 &&
		    access[2] == 'x')
			add(&(struct mapping){ mapping_kind(path), .start = start,
					       .size = end - start, .offset = offset,
					       .path = path });
	}
	fclose(maps);
}

bool tracee_step(struct tracee *tracee)
{
	if (tracee->stub)
		return *ask_stub(tracee, "s") == 'T';
	// It stays a zombie, so that its id is still ours at the end.
	siginfo_t info;
	ptrace(PTRACE_SINGLESTEP, tracee->pid, 0, 0);
	return !waitid(P_PID, tracee->pid, &info, WEXITED | WSTOPPED | WNOWAIT) &&
	       info.si_code == CLD_TRAPPED;
}

static void read_registers(struct tracee *tracee, uint64_t *values)
{
	if (tracee->stub) {
		from_hex(ask_stub(tracee, "g"), (uint8_t *)values, MAX_REGISTERS * sizeof(*values));
		return;
	}
#ifdef __x86_64__
	struct user_regs_struct r;
	ptrace(PTRACE_GETREGS, tracee->pid, 0, &r);
	const uint64_t in_order[2][17] = {
		{ r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.rip },
		{ r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
		  r.r12, r.r13, r.r14, r.r15, r.rip },
	};
	memcpy(values, in_order[tracee->architecture->word_size == 8], sizeof(in_order[0]));
#endif
}

static size_t read_stack(struct tracee *tracee, uint64_t sp, size_t size)
{
	if (!tracee->stub) {
		struct iovec ours = { tracee->stack, size };
		struct iovec theirs = { (void *)(uintptr_t)sp, size };
		ssize_t got = process_vm_readv(tracee->pid, &ours, 1, &theirs, 1, 0);
		return MAX(got, 0);
	}
	size_t done = 0;
	while (done < size) {
		g_autofree char *request =
			g_strdup_printf("m%" G_GINT64_MODIFIER "x,%zx", sp + done,
					MIN(size - done, STUB_READ_SIZE));
		const char *hex = ask_stub(tracee, request);
		if (!*hex || *hex == 'E')
			break;
		done += from_hex(hex, tracee->stack + done, size - done);
	}
	return done;
}

void tracee_read(struct tracee *tracee, uint64_t end, struct machine_state *state)
{
	const struct architecture *architecture = tracee->architecture;
	uint64_t values[MAX_REGISTERS] = { 0 };
	read_registers(tracee, values);
	uint64_t sp = values[architecture->sp];
	size_t size = read_stack(tracee, sp, MIN(end - sp, STACK_SIZE));
	*state = (struct machine_state){ architecture, .stack = cursor_over(tracee->stack, size),
					 .stack_address = sp };
	for (unsigned i = 0; i < architecture->nr_registers; i++)
		machine_set(state, i, values[i]);
}
