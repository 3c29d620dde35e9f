#include "capture/samplers/timer/registers.h"

#include <elf.h>
#include <glib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

bool trace_request(int request, pid_t tid, unsigned long data)
{
	return !syscall(SYS_ptrace, request, tid, 0UL, data);
}

#if defined(__x86_64__)

#define CODE_SEGMENT_32 0x23
#define CALL_SIZE 2
#define PC rip
#define RESULT rax
#define NUMBER rax
// mov $59, %eax; syscall; ud2
static const char exec_code[16] = "\xb8\x3b\0\0\0\x0f\x05\x0f\x0b";

typedef typeof(((raw_registers *)NULL)->rax) raw_word; // glibc and musl differ

static raw_word *argument(raw_registers *raw, unsigned index)
{
	raw_word *const places[][NR_ARGUMENTS] = {
		{ &raw->rdi, &raw->rsi, &raw->rdx, &raw->r10, &raw->r8, &raw->r9 },
		{ &raw->rbx, &raw->rcx, &raw->rdx, &raw->rsi, &raw->rdi, &raw->rbp },
	};
	return places[raw->cs == CODE_SEGMENT_32][index];
}

// Unlike a register set, these have our own layout for a 32-bit thread too.
static bool read_raw(pid_t tid, struct registers *registers)
{
	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers->raw))
		return false;
	registers->is_32_bit = registers->raw.cs == CODE_SEGMENT_32;
	registers->sp = registers->raw.rsp;
	registers->call.number = (int32_t)registers->raw.orig_rax;
	return true;
}

static bool write_raw(pid_t tid, raw_registers *raw)
{
	return !ptrace(PTRACE_SETREGS, tid, NULL, raw);
}

void registers_by_dwarf(const struct registers *registers, uint64_t *values)
{
	const raw_registers *r = &registers->raw;
	const uint64_t orders[][17] = {
		{ r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9,
		  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip },
		{ r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi, r->rip },
	};
	memcpy(values, orders[registers->is_32_bit], sizeof(orders[0]));
}

uint64_t registers_thread_pointer(pid_t tid, const struct registers *registers)
{
	return registers->is_32_bit ? registers->raw.gs_base : registers->raw.fs_base;
}

#elif defined(__aarch64__)

#define CALL_SIZE 4
#define PC pc
#define RESULT regs[0]
#define NUMBER regs[8]
// mov x0, x3; mov x8, #221; svc #0; udf #0. The end of the first exec clears x0.
static const char exec_code[16] = "\xe0\x03\x03\xaa\xa8\x1b\x80\xd2\x01\0\0\xd4";

static unsigned long long *argument(raw_registers *raw, unsigned index)
{
	return &raw->regs[index];
}

static bool read_raw(pid_t tid, struct registers *registers)
{
	struct iovec set = { &registers->raw, sizeof(registers->raw) };
	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) ||
	    set.iov_len != sizeof(registers->raw)) // a 32-bit thread's are fewer
		return false;
	registers->sp = registers->raw.sp;
	registers->call.number = (int32_t)registers->raw.regs[8];
	return true;
}

static bool write_raw(pid_t tid, raw_registers *raw)
{
	// At a call's start and end the kernel shows a flag in place of x7, so an earlier x7 is
	// false.
	struct registers now;
	if (!read_raw(tid, &now))
		return false;
	raw->regs[7] = now.raw.regs[7];
	return !ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){ raw, sizeof(*raw) });
}

void registers_by_dwarf(const struct registers *registers, uint64_t *values)
{
	memcpy(values, registers->raw.regs, sizeof(registers->raw.regs));
	values[31] = registers->sp;
	values[32] = registers->pc;
}

uint64_t registers_thread_pointer(pid_t tid, const struct registers *registers)
{
	uint64_t pointer = 0;
	ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS, &(struct iovec){ &pointer, sizeof(pointer) });
	return pointer;
}

#endif

#if CAN_TRACE

bool registers_read(pid_t tid, struct registers *registers)
{
	*registers = (struct registers){ 0 };
	if (!read_raw(tid, registers))
		return false;
	raw_registers *raw = &registers->raw;
	registers->pc = raw->PC;
	registers->result = registers->is_32_bit ? (int32_t)raw->RESULT : (int64_t)raw->RESULT;
	for (unsigned i = 0; i < NR_ARGUMENTS; i++)
		registers->call.arguments[i] =
			registers->is_32_bit ? (uint32_t)*argument(raw, i) : *argument(raw, i);
	return true;
}

void registers_return(pid_t tid, const struct registers *registers, int64_t result)
{
	raw_registers raw = registers->raw;
	raw.RESULT = result;
	write_raw(tid, &raw);
}

void registers_rewind(pid_t tid, const struct registers *registers, const struct call *call)
{
	raw_registers raw = registers->raw;
	raw.PC -= CALL_SIZE;
	raw.NUMBER = call->number;
	for (unsigned i = 0; i < NR_ARGUMENTS; i++)
		*argument(&raw, i) = call->arguments[i];
	write_raw(tid, &raw);
}

bool registers_exec_again(pid_t tid, const struct registers *registers, uint64_t path,
			  uint64_t argv, uint64_t envp)
{
	for (size_t done = 0; done < sizeof(exec_code); done += sizeof(long)) {
		long word;
		memcpy(&word, exec_code + done, sizeof(word));
		if (syscall(SYS_ptrace, PTRACE_POKETEXT, tid, registers->pc + done, word))
			return false;
	}
	raw_registers raw = registers->raw;
	*argument(&raw, 0) = *argument(&raw, 3) = path;
	*argument(&raw, 1) = argv;
	*argument(&raw, 2) = envp;
	return write_raw(tid, &raw);
}

#else // The sampler refuses to plan, so nothing comes here.

bool registers_read(pid_t tid, struct registers *registers)
{
	return false;
}

void registers_by_dwarf(const struct registers *registers, uint64_t *values)
{
}

uint64_t registers_thread_pointer(pid_t tid, const struct registers *registers)
{
	return 0;
}

void registers_return(pid_t tid, const struct registers *registers, int64_t result)
{
}

void registers_rewind(pid_t tid, const struct registers *registers, const struct call *call)
{
}

bool registers_exec_again(pid_t tid, const struct registers *registers, uint64_t path,
			  uint64_t argv, uint64_t envp)
{
	return false;
}

#endif
