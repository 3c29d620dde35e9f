#include "capture/unwind/architecture.h"

#include <elf.h>
#include <glib.h>

#define NONE NO_REGISTER

// The kernel's order is ax, bx, cx, dx, si, di, bp, sp, ip, flags, six segments, and r8 to r15.
static const struct architecture x86_64 = {
	.machine = EM_X86_64,
	.word_size = 8,
	.nr_registers = 17,
	.pc = 16,
	.sp = 7,
	.fp = 6,
	.first_argument = 5,
	.link = NONE,
	.nr_sampled = 24,
	.sampled = { 0,	   3,	 2,    1,    4, 5, 6,  7,  16, NONE, NONE, NONE,
		     NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15 },
	.sp_bit = 7,
	.preserved = 1 << 3 | 1 << 6 | 0xf << 12,
	.sigreturn_code = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", // mov $15, %rax; syscall
	.sigreturn_size = 9,
	.sigreturn_registers = 40, // a ucontext_t up to its uc_mcontext
	.sigreturn_order =
		(const uint8_t[]){ 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 },
};

static const struct architecture x86_32 = {
	.machine = EM_386,
	.word_size = 4,
	.nr_registers = 9,
	.pc = 8,
	.sp = 4,
	.fp = 5,
	.first_argument = 3,
	.link = NONE,
	.nr_sampled = 9,
	.sampled = { 0, 3, 1, 2, 6, 7, 5, 4, 8 },
	.sp_bit = 7,
	.preserved = 1 << 3 | 7 << 5,
};

static const struct architecture arm64 = {
	.machine = EM_AARCH64,
	.word_size = 8,
	.nr_registers = 33,
	.pc = 32,
	.sp = 31,
	.fp = 29,
	.first_argument = 0,
	.link = 30,
	.signs_return_addresses = true,
	.nr_sampled = 33,
	.sampled = { 0,	 1,  2,	 3,  4,	 5,  6,	 7,  8,	 9,  10, 11, 12, 13, 14, 15, 16,
		     17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	.sp_bit = 31,
	.preserved = 0x7ff << 19,
	.sigreturn_code = "\x68\x11\x80\xd2\x01\x00\x00\xd4", // mov x8, #139; svc #0
	.sigreturn_size = 8,
	// A siginfo_t, a ucontext_t up to its uc_mcontext, and the fault address.
	.sigreturn_registers = 128 + 176 + 8,
};

const struct architecture *architecture_find(const char *uname, bool is_32_bit)
{
	if (!uname)
		return NULL;
	if (g_str_equal(uname, "x86_64"))
		return is_32_bit ? &x86_32 : &x86_64;
	if (uname[0] == 'i' && g_str_has_suffix(uname, "86"))
		return &x86_32;
	if (g_str_equal(uname, "aarch64") || g_str_equal(uname, "arm64"))
		return is_32_bit ? NULL : &arm64;
	return NULL;
}

uint64_t architecture_register_mask(const struct architecture *architecture)
{
	uint64_t mask = 0;
	for (unsigned bit = 0; bit < architecture->nr_sampled; bit++)
		if (architecture->sampled[bit] != NONE)
			mask |= (uint64_t)1 << bit;
	return mask;
}
