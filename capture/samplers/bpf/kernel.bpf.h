// What all of our BPF programs need: the kernel's own types, as far as copying a thread takes them.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// The kernel lets only programs under a licence that is compatible with its own read memory.
const char licence[] SEC("license") = "Dual MIT/GPL";

#define PAGE 4096	   // the smallest there is
#define OUTERMOST_SLACK 32 // above where a stack begins: what the entry code may have popped
#define X86_USER32_CS 0x23
#define ARM64_MODE_32 0x10

// Of the kernel's types only the names matter, up to three underscores. Loading finds the offsets.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs___x86 {
	unsigned long r14, bp, ip, sp;
	uint16_t cs;
};

struct user_pt_regs {
	uint64_t regs[31], sp, pc, pstate;
};

struct pt_regs___arm64 {
	struct user_pt_regs user_regs;
};

struct thread_struct___x86 {
	unsigned long fsbase;
};

struct thread_struct___arm64 {
	struct {
		unsigned long tp_value;
	} uw;
};

struct mm_struct {
	unsigned long start_stack;
};

struct task_struct {
	struct mm_struct *mm;
	int pid, tgid;
	int *clear_child_tid;
	unsigned long sas_ss_sp, sas_ss_size;
};

struct task_struct___x86 {
	struct thread_struct___x86 thread;
};

struct task_struct___arm64 {
	struct thread_struct___arm64 thread;
};
#pragma clang attribute pop

#define IS_X86 bpf_core_field_exists(((struct thread_struct___x86 *)0)->fsbase)

static __always_inline uint64_t thread_pointer(struct task_struct *task)
{
	if (IS_X86)
		return ((struct task_struct___x86 *)task)->thread.fsbase;
	return ((struct task_struct___arm64 *)task)->thread.uw.tp_value;
}

static __always_inline void *only_value(void *map)
{
	uint32_t key = 0;
	return bpf_map_lookup_elem(map, &key);
}

static __always_inline bool read_user(void *to, uint32_t size, uint64_t address)
{
	return !bpf_probe_read_user(to, size, (const void *)address);
}
