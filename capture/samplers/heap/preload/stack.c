#include "capture/samplers/heap/preload/stack.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/uio.h>

#define BLIND_SIZE (64 << 10) // of a stack whose end is not known, such as a fiber's
#define OUTERMOST_SLACK 32

extern IMPORTED void *glibc_stack_end __asm__("__libc_stack_end");

// This thread's own stack is known to be there from here to its end.
static PER_THREAD uintptr_t readable_from, readable_to;

static uintptr_t main_stack_end(void)
{
	// The kernel's random bytes lie just above the arguments.
	return &glibc_stack_end ? (uintptr_t)glibc_stack_end + OUTERMOST_SLACK
				: getauxval(AT_RANDOM);
}

/** The kernel reads the mask before it sees that the request is nonsense. */
bool memory_is_readable(uintptr_t address)
{
	return SYSTEM_CALL(rt_sigprocmask, -1, address, 0, sizeof(uint64_t)) == -EINVAL;
}

static bool reaches(uintptr_t sp, uintptr_t end, size_t limit)
{
	if (end - sp > limit)
		return false;
	uintptr_t first = sp & -(uintptr_t)SMALLEST_PAGE;
	uintptr_t known = readable_to == end ? readable_from : end;
	for (uintptr_t page = first + SMALLEST_PAGE; page < known; page += SMALLEST_PAGE)
		if (!memory_is_readable(page))
			return false;
	readable_from = first < known ? first : known;
	readable_to = end;
	return true;
}

struct stack_extent stack_find(uintptr_t sp, size_t limit)
{
	// glibc and musl both put a thread's descriptor above its stack.
	const uintptr_t ends[] = { main_stack_end(), thread_pointer() };
	for (unsigned i = 0; i < 2; i++)
		if (reaches(sp, ends[i], limit))
			return (struct stack_extent){ sp, (ends[i] - sp) & -sizeof(sp), true };
	return (struct stack_extent){ sp, limit < BLIND_SIZE ? limit : BLIND_SIZE };
}

void memory_copy(void *to, uintptr_t from, size_t size)
{
#ifdef __x86_64__
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
#else
	typedef uint64_t __attribute__((aligned(1), may_alias)) word;
	size_t at = 0;
	for (; at + sizeof(word) <= size; at += sizeof(word))
		*(volatile word *)((uint8_t *)to + at) = *(const word *)(from + at);
	for (; at < size; at++)
		((volatile uint8_t *)to)[at] = *(const uint8_t *)(from + at);
#endif
}

size_t memory_copy_by_kernel(void *to, uintptr_t from, size_t size)
{
	struct iovec ours = { to, size }, theirs = { (void *)from, size };
	long copied = SYSTEM_CALL(process_vm_readv, SYSTEM_CALL(gettid, 0), (uintptr_t)&ours, 1,
				  (uintptr_t)&theirs, 1);
	return copied > 0 ? copied : 0;
}

size_t stack_copy(void *to, struct stack_extent extent)
{
	size_t size = extent.size;
	if (!extent.is_readable) {
		size_t in_page = SMALLEST_PAGE - extent.start % SMALLEST_PAGE;
		size_t copied = size ? memory_copy_by_kernel(to, extent.start, size) : 0;
		if (copied)
			return copied;
		size = size < in_page ? size : in_page;
	}
	memory_copy(to, extent.start, size);
	return size;
}
