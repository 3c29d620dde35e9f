// What the instructions say about a supposed return address.
#pragma once

#include "capture/unwind/code/instruction.h"

/** x86 code cannot be read backwards for certain, so both kinds of call may seem to be there. */
struct call_site {
	bool is_readable;
	bool is_direct, is_indirect; // the call before the address
	bool is_fiber_end;	     // no call, but the kind of code to which a fiber returns
	bool is_thread_end;	     // a call, after which the thread only exits
	uint64_t target;	     // of the direct call
};

struct call_site call_site_read(const struct code *code, uint64_t return_address);

/** The instructions that may run in a function's frame: its own, and those of its tail calls. */
struct reach {
	bool is_open; // it may have more, as behind a PLT or a switch
	GArray *runs; // private: stretches of addresses, ascending
};

struct reach *reach_find(const struct code *code, uint64_t start);
void reach_free(struct reach *reach);
size_t reach_size(const struct reach *reach);
bool reach_has(const struct reach *reach, uint64_t address);

void reach_encode(const struct reach *reach, GByteArray *out);

/** Returns NULL if @in is cut short. */
struct reach *reach_decode(struct cursor *in);

#define MAX_ENTRY_CODE_SIZE 64

/** How many bytes from @entry are the code with which a process starts. */
uint64_t entry_code_size(const struct code *code, uint64_t entry);
