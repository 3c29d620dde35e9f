// The library is loaded into programs of any C library, of any age, and must not touch errno or be
// a point of cancellation. So it links against nothing, and makes its own system calls.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#define EXPORTED __attribute__((visibility("default")))
#define IMPORTED __attribute__((visibility("default"), weak))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define SMALLEST_PAGE 4096

/** Returns a negative errno for failure. */
static inline long system_call(long number, const uintptr_t arguments[6])
{
#ifdef __x86_64__
	register uintptr_t fourth __asm__("r10") = arguments[3];
	register uintptr_t fifth __asm__("r8") = arguments[4];
	register uintptr_t sixth __asm__("r9") = arguments[5];
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
			   "r"(fifth), "r"(sixth)
			 : "rcx", "r11", "memory");
	return number;
#else
	register long call __asm__("x8") = number;
	register uintptr_t first __asm__("x0") = arguments[0];
	register uintptr_t second __asm__("x1") = arguments[1];
	register uintptr_t third __asm__("x2") = arguments[2];
	register uintptr_t fourth __asm__("x3") = arguments[3];
	register uintptr_t fifth __asm__("x4") = arguments[4];
	register uintptr_t sixth __asm__("x5") = arguments[5];
	__asm__ volatile("svc #0"
			 : "+r"(first)
			 : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
			 : "memory");
	return (long)first;
#endif
}

#define SYSTEM_CALL(name, ...) system_call(SYS_##name, (const uintptr_t[6]){ __VA_ARGS__ })

static inline uintptr_t thread_pointer(void)
{
	uintptr_t pointer;
#ifdef __x86_64__
	__asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
	__asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
	return pointer;
}

/** The rest of @text after @prefix, or NULL if it does not begin so. */
static inline const char *text_after(const char *text, const char *prefix)
{
	while (*prefix && *text == *prefix)
		text++, prefix++;
	return *prefix ? NULL : text;
}

static inline const char *text_find(const char *text, const char *part)
{
	for (; *text; text++)
		if (text_after(text, part))
			return text;
	return NULL;
}

static inline size_t text_length(const char *text)
{
	size_t length = 0;
	while (text[length])
		length++;
	return length;
}

/** Returns the new end. @text may lie further on in the same string. */
static inline char *text_append(char *end, const char *text)
{
	while ((*end = *text++))
		end++;
	return end;
}
