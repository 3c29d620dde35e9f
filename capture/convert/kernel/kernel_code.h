// Gives kernel addresses their frames: in the kernel itself, in a module, or in code that it made
// at run time, such as a BPF program. Only offsets and sampled symbols reach the profile.
#pragma once

#include "capture/convert/kernel/kallsyms.h"
#include "capture/unwind/code_file.h"

struct kernel_code;

struct kernel_code *kernel_code_new(const struct provider *provider, const struct output *output,
				    bool hears_of_all_code);
void kernel_code_free(struct kernel_code *kernel);

void kernel_code_set_kallsyms(struct kernel_code *kernel, GBytes *text);

/**
 * For a mapping of OBJECT_KERNEL or OBJECT_MODULE. Takes a reference of its own to @file. Before a
 * module's time, its addresses are unknown.
 */
void kernel_code_map(struct kernel_code *kernel, const struct mapping *mapping,
		     struct code_file *file);

void kernel_code_forget_modules(struct kernel_code *kernel);

/** For a TASK_KERNEL_SYMBOL. A NULL @name says that the code has gone. */
void kernel_code_announce(struct kernel_code *kernel, uint64_t address, uint64_t size,
			  const char *name);

/** Finds the function that holds @address. */
bool kernel_code_symbol(struct kernel_code *kernel, uint64_t address, struct kernel_symbol *symbol);

/** As kallsyms_start(), in the running kernel. */
uint64_t kernel_code_address(struct kernel_code *kernel, const char *name, uint64_t size);

struct kernel_frame {
	uint32_t frame;
	bool is_interrupt_entry; // so the next address out is not a return address
};

struct kernel_frame kernel_code_frame(struct kernel_code *kernel, uint64_t address, bool is_return,
				      uint64_t time);
